#pragma once

#include "base/types.h"

namespace apexbuild {

// The folder of one build, kept so that the next recompiles only what changed. Commands run in
// the tree and name everything else as ../NAME, so they are the same text in any folder.
struct Workspace {
  Path root;

  [[nodiscard]] Path tree() const { return root / "src"; }
  [[nodiscard]] Path staging() const { return root / "staging"; }
  [[nodiscard]] Path module_file(const std::string& file) const { return root / "lib" / file; }
};

}  // namespace apexbuild
