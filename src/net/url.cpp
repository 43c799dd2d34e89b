#include "net/url.h"

#include <curl/curl.h>

#include <memory>

#include "base/regex.h"
#include "base/text.h"

namespace apexbuild {
namespace {

std::string take_curl_string(char* text) {
  const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
  return owned ? owned.get() : "";
}

// Each of `urls` is read relative to the one before.
std::string url_part(const Strings& urls, CURLUPart part) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  for (const auto& url : urls) curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  char* text = nullptr;
  curl_url_get(parsed.get(), part, &text, 0);
  return take_curl_string(text);
}

}  // namespace

bool is_http(const std::string& url) {
  return lower(url).starts_with("http://") || lower(url).starts_with("https://");
}

std::string url_host(const std::string& url) { return url_part({url}, CURLUPART_HOST); }

std::string url_join(const std::string& base, const std::string& reference) {
  return url_part({base, reference}, CURLUPART_URL);
}

std::string url_encode(const std::string& text) {
  return take_curl_string(curl_easy_escape(nullptr, text.c_str(), 0));
}

std::string file_url(const Path& absolute) {
  const std::string path = replace_all(url_encode(absolute.generic_string()), "%2F", "/");
  return kWindows ? "file:///" + replace_all(path, "%3A", ":") : "file://" + path;
}

std::string url_decode(const std::string& text) {
  return take_curl_string(curl_easy_unescape(nullptr, text.c_str(), 0, nullptr));
}

std::string public_url(const std::string& url) {
  static const Regex remote(R"(^((?:https?|git|ssh)://)(?:[^/]*@)?([^?#]*))");
  const Strings parts = remote.groups(url);
  return parts.empty() ? "" : parts[1] + parts[2];
}

}  // namespace apexbuild
