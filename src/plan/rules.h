// Shared by the files that hold corrections.
#pragma once

#include "plan/corrections.h"

namespace apexbuild {

// One command as a correction sees it. A link has no `compile`.
struct Subject {
  Strings& command;
  const Compile* compile;
  const Module& module;

  [[nodiscard]] bool is(Language language) const {
    return compile != nullptr && compile->language == language;
  }
  [[nodiscard]] bool is_link() const { return compile == nullptr; }
  [[nodiscard]] bool uses_cuda() const { return module.links("cudart"); }
};

struct Rule {
  void (*apply)(const Subject&, const CorrectionInputs&);
  Correction about;
};

// For gcc and clang, and for MSVC.
const std::vector<Rule>& gnu_rules();
const std::vector<Rule>& msvc_rules();

}  // namespace apexbuild
