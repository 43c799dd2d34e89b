#include <openssl/evp.h>

#include "base/hash.h"

namespace apexbuild {

Digest sha256(std::string_view bytes) {
  Digest digest{};
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  return digest;
}

std::string to_base64(const Digest& digest) {
  std::array<unsigned char, 64> text{};
  return {text.data(), text.data() + EVP_EncodeBlock(text.data(), digest.data(), sizeof digest)};
}

}  // namespace apexbuild
