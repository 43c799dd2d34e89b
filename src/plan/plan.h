#pragma once

#include "base/types.h"

namespace apexbuild {

enum class Language : std::uint8_t { C, Cxx, Cuda };

struct Compile {
  std::string source;  // From the tree's root, where every command runs.
  std::string object;  // As the recorded link names it.
  Language language = Language::Cxx;
  Strings command;  // The compiler and its flags, with no source, output or depfile.
};

struct Module {
  std::string name;
  std::string file;    // Its path in the wheel.
  std::string option;  // The --ext name that brought it, or "".
  std::vector<Compile> compiles;
  Strings link;  // With the objects, and no output.

  [[nodiscard]] bool links(const std::string& library) const {
    return has(link, "-l" + library) || has(link, library + ".lib");
  }
};

// What setuptools says about the package.
struct Metadata {
  std::string name;
  std::string version;
  std::vector<std::pair<std::string, std::string>> fields;
  std::string description;
  Strings requirements;
  std::string entry_points;
  // For each top-level package, the line of its __init__.py before which code may be added.
  std::map<std::string, std::size_t> packages;
};

struct Correction {
  std::string name;
  std::string reason;
};

struct Plan {
  Metadata metadata;
  Path python_files;  // Where setuptools gathered them.
  Path scripts;
  std::vector<Module> modules;
  std::vector<Strings> recorded;  // Every command as setup.py gave it.
  std::vector<Correction> corrections;
  Strings variables_read;  // By setup.py: each is an input of the build.
  StringMap idle_options;  // Those that added no module, with what setup.py said.
};

}  // namespace apexbuild
