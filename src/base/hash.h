#pragma once

#include <array>

#include "base/types.h"

namespace apexbuild {

using Digest = std::array<unsigned char, 32>;

// From the system's own library.
Digest sha256(std::string_view bytes);
std::string to_base64(const Digest& digest);

std::string sha256_hex(std::string_view bytes);
// As a wheel's RECORD spells it: URL-safe, with no padding.
std::string sha256_base64(std::string_view bytes);
// 64 bits of the SHA-256, for the names of cache entries.
std::string short_hash(std::string_view bytes);

}  // namespace apexbuild
