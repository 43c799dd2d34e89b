#pragma once

#include "base/types.h"

namespace apexbuild {

std::string sha256_hex(std::string_view bytes);
// As a wheel's RECORD spells it: URL-safe, with no padding.
std::string sha256_base64(std::string_view bytes);
// 64 bits of the SHA-256, for the names of cache entries.
std::string short_hash(std::string_view bytes);

}  // namespace apexbuild
