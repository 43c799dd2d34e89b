#include "net/proxy.h"

#include <arpa/inet.h>

#include <array>

#include "base/error.h"
#include "base/redact.h"
#include "base/regex.h"
#include "base/text.h"
#include "net/url.h"
#include "os/files.h"

namespace apexbuild {
namespace {

// The bytes of an IPv4 or IPv6 address; none for a name.
std::vector<unsigned char> address_bytes(const std::string& text) {
  const std::string bare = replace_all(replace_all(text, "[", ""), "]", "");
  std::array<unsigned char, 16> bytes{};
  if (inet_pton(AF_INET, bare.c_str(), bytes.data()) == 1)
    return {bytes.begin(), bytes.begin() + 4};
  if (inet_pton(AF_INET6, bare.c_str(), bytes.data()) == 1) return {bytes.begin(), bytes.end()};
  return {};
}

bool in_range(const std::vector<unsigned char>& address, const std::string& range) {
  static const Regex cidr(R"(^([^/]+)(?:/(\d{1,3}))?$)");
  const Strings parts = cidr.groups(range);
  const auto network = parts.empty() ? std::vector<unsigned char>{} : address_bytes(parts[1]);
  if (network.size() != address.size()) return false;
  const std::size_t bits = parts[2].empty() ? address.size() * 8 : std::stoul(parts[2]);
  if (bits > address.size() * 8) return false;
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if (((address[bit / 8] ^ network[bit / 8]) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

std::string usable_proxy(const std::string& value, const std::string& origin) {
  if (value.empty()) return {};
  static const Regex shape(R"(^(?:(\w+)://)?(?:([^:]*)(?::(.*))?@)?([^@/\s]+)/?$)");
  const Strings parts = shape.groups(value);
  const std::string scheme = parts.empty() || parts[1].empty() ? "http" : lower(parts[1]);
  const Strings known{"http", "https", "socks4", "socks4a", "socks5", "socks5h"};
  if (parts.empty() || !has(known, scheme)) {
    fail(Exit::Usage, "proxy-unsupported",
         fmt::format("{} is not a kind of proxy that libcurl can use.", origin),
         fmt::format("Write it as SCHEME://[USER:PASSWORD@]HOST:PORT, with one of {}.",
                     join(known, ", ")),
         parts.empty() ? "" : "Its scheme is " + scheme);
  }
  if (parts[2].empty()) return scheme + "://" + parts[4];
  // People type passwords as they are, and every tool splits an unescaped @ or / differently.
  const std::string password = url_encode(url_decode(parts[3]));
  for (const auto& spelling : {parts[3], password, url_decode(parts[3])}) register_secret(spelling);
  return fmt::format("{}://{}:{}@{}", scheme, url_encode(url_decode(parts[2])), password, parts[4]);
}

}  // namespace

bool bypasses_proxy(const std::string& host, const std::string& no_proxy) {
  static const Regex outer_dots(R"(^\.|\.$)");
  const auto address = address_bytes(host);
  const std::string name = outer_dots.replace_all(lower(host), "");
  return trim(no_proxy) == "*" ||
         std::ranges::any_of(split(lower(no_proxy), ", \t"), [&](auto& entry) {
           const std::string domain = outer_dots.replace_all(entry, "");
           if (!address.empty()) return in_range(address, entry);
           return name == domain || name.ends_with("." + domain);
         });
}

std::string Network::proxy_for(const std::string& url) const {
  if (bypasses_proxy(url_host(url), no_proxy)) return {};
  return lower(url).starts_with("https:") ? https_proxy : http_proxy;
}

Environment Network::environment() const {
  Environment changes;
  const auto set = [&](const Strings& names, const std::string& value) {
    for (const auto& name : names)
      changes[name] = value.empty() ? std::nullopt : std::optional(value);
  };
  set({"http_proxy", "HTTP_PROXY"}, http_proxy);
  set({"https_proxy", "HTTPS_PROXY"}, https_proxy);
  set({"all_proxy", "ALL_PROXY"}, "");
  set({"no_proxy", "NO_PROXY"}, join(split(no_proxy, ", \t"), ","));
  if (!ca_bundle.empty()) {
    set({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CONDA_SSL_VERIFY"},
        ca_bundle);
  }
  return changes;
}

Network decide_network(const NetworkSettings& settings) {
  StringMap values = settings.variables;
  values["--proxy"] = settings.proxy_flag;
  values["--ca-bundle"] = settings.ca_bundle_flag;
  values["git's http.proxy"] = settings.git_proxy;
  values["git's http.sslCAInfo"] = settings.git_ca_bundle;
  const auto first_set = [&](const Strings& names) {
    const auto name =
        std::ranges::find_if(names, [&](auto& each) { return !values[each].empty(); });
    return name == names.end() ? std::string() : *name;
  };

  Network network{.offline = settings.offline};
  const std::string http = first_set(
      {"--proxy", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY", "git's http.proxy"});
  const std::string https = first_set(
      {"--proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "git's http.proxy"});
  network.http_proxy = usable_proxy(trim(values[http]), http);
  network.https_proxy = usable_proxy(trim(values[https]), https);
  network.proxy_origin = https.empty() ? http : https;
  network.no_proxy = values[first_set({"no_proxy", "NO_PROXY"})];

  const std::string bundle =
      first_set({"--ca-bundle", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE",
                 "GIT_SSL_CAINFO", "git's http.sslCAInfo"});
  if (path_exists(values[bundle])) {
    network.ca_bundle = fs::absolute(values[bundle]);
  } else if (bundle == "--ca-bundle") {
    fail(Exit::Usage, "ca-bundle-missing",
         fmt::format("--ca-bundle: {} does not exist.", values[bundle]),
         "Give the PEM file that holds your company's root certificate.");
  }
  return network;
}

}  // namespace apexbuild
