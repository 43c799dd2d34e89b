#pragma once

#include "plan/plan.h"

namespace apexbuild {

// Sorts one module's recorded commands into its compiles and its link.
void read_commands(Module& module, const std::vector<Strings>& commands, const Path& tree);

}  // namespace apexbuild
