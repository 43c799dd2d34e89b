#pragma once

#include "base/types.h"

namespace apexbuild {

bool is_http(const std::string& url);
std::string url_host(const std::string& url);
// `reference` as a link on the page at `base`.
std::string url_join(const std::string& base, const std::string& reference);
std::string file_url(const Path& absolute);
std::string url_encode(const std::string& text);
std::string url_decode(const std::string& text);
// With no credentials and no query; "" for a path on this machine. Only this goes into a wheel.
std::string public_url(const std::string& url);

}  // namespace apexbuild
