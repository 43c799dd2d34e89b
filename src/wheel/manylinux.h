#pragma once

#include "os/tree.h"
#include "recipe/options.h"
#include "wheel/elf.h"

namespace apexbuild {

// The libraries that a module will be loaded beside. They tell how new a symbol with no version is.
struct Runtime {
  std::vector<Path> system;  // libstdc++, libc and the like.
  std::vector<Path> torch;
};
Runtime find_runtime(const std::string& compiler, const Strings& torch_library_folders);

class Audit {
 public:
  Audit(const Tree& files, const Runtime& runtime);

  // The oldest policy that the binaries meet; a plain linux platform if they meet none.
  [[nodiscard]] Platform earned(const std::string& default_architecture) const;
  // Each library, symbol or machine type that keeps them from `platform`.
  [[nodiscard]] Strings obstacles(const Platform& platform) const;
  [[nodiscard]] const std::map<std::string, ElfFile>& binaries() const { return binaries_; }

 private:
  std::map<std::string, ElfFile> binaries_;
};

bool policy_allows(const Platform& platform, const std::string& symbol_version);
// With the manylinux2014 alias where there is one, for pip before 20.3.
Strings platform_tags(const Platform& platform);

}  // namespace apexbuild
