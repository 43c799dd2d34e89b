#pragma once

#include <ctime>

#include "plan/plan.h"
#include "probe/facts.h"
#include "recipe/gpu_archs.h"

namespace apexbuild {

// From the tree: where the build puts the headers that corrections supply.
inline const std::string kStandInHeaders = "../include";

struct CorrectionInputs {
  const Facts& facts;
  GpuArchs archs;
  bool debug = false;
  std::int64_t time = 0;  // The date that the wheel carries.
  std::time_t today = 0;
  Strings pip_cuda_folders;  // Those that supplement the toolkit.
  std::string old_runtime;   // A folder whose libstdc++ has only old symbols, or "".
};

// Replaces the hand edits that the guides ask for, and lists in the plan each one that fired.
void correct(Plan& plan, const CorrectionInputs& inputs);

}  // namespace apexbuild
