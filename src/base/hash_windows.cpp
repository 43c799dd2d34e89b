#include <windows.h>
// These need the header above.
#include <bcrypt.h>
#include <wincrypt.h>

#include <stdexcept>

#include "base/hash.h"

namespace apexbuild {

Digest sha256(std::string_view bytes) {
  static BCRYPT_ALG_HANDLE algorithm = [] {
    BCRYPT_ALG_HANDLE opened = nullptr;
    BCryptOpenAlgorithmProvider(&opened, BCRYPT_SHA256_ALGORITHM, nullptr, 0);
    return opened;
  }();
  BCRYPT_HASH_HANDLE hash = nullptr;
  if (BCryptCreateHash(algorithm, &hash, nullptr, 0, nullptr, 0, 0) != 0)
    throw std::runtime_error("Windows offers no SHA-256.");
  // One call takes a 32-bit length.
  for (std::size_t at = 0; at < bytes.size(); at += kGiB) {
    const std::string_view piece = bytes.substr(at, kGiB);
    BCryptHashData(hash, reinterpret_cast<PUCHAR>(const_cast<char*>(piece.data())),
                   static_cast<ULONG>(piece.size()), 0);
  }
  Digest digest{};
  BCryptFinishHash(hash, digest.data(), sizeof digest, 0);
  BCryptDestroyHash(hash);
  return digest;
}

std::string to_base64(const Digest& digest) {
  std::array<char, 64> text{};
  DWORD size = sizeof text;
  CryptBinaryToStringA(digest.data(), sizeof digest, CRYPT_STRING_BASE64 | CRYPT_STRING_NOCRLF,
                       text.data(), &size);
  return text.data();
}

}  // namespace apexbuild
