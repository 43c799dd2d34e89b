#pragma once

#include "base/types.h"

namespace apexbuild {

struct PeImport {
  std::string library;
  Strings symbols;  // Those that it asks for by name.
};

struct PeFile {
  std::string machine;  // "x86_64", "x86", "aarch64" or "other".
  std::vector<PeImport> imports;
  Strings exports;
};

// nullopt if `bytes` are not a whole Windows program or DLL.
std::optional<PeFile> read_pe(std::string_view bytes);

}  // namespace apexbuild
