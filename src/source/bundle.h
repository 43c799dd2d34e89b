#pragma once

#include "os/tree.h"
#include "recipe/recipe.h"

namespace apexbuild {

// What a machine with no network needs, as one ZIP file.
struct Bundle {
  Recipe recipe;
  Strings ext;
  std::string python;  // The series that its packages are for.
  std::string torch;
  Tree source;    // Patched and marked.
  Tree packages;  // Wheels for pip.
};

void write_bundle(const Path& file, const Bundle& bundle);
// Leaves out the packages, which can take gigabytes.
Bundle read_bundle(const Path& file);
// False if it has none.
bool unpack_bundle_packages(const Path& file, const Path& folder);

}  // namespace apexbuild
