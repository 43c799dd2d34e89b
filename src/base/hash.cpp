#include "base/hash.h"

#include <fmt/ranges.h>

#include "base/text.h"

namespace apexbuild {

std::string sha256_hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(sha256(bytes), ""));
}

std::string sha256_base64(std::string_view bytes) {
  const std::string padded = to_base64(sha256(bytes));
  return replace_all(replace_all(padded.substr(0, padded.find('=')), "+", "-"), "/", "_");
}

std::string short_hash(std::string_view bytes) { return sha256_hex(bytes).substr(0, 16); }

}  // namespace apexbuild
