#pragma once

#include "plan/plan.h"
#include "probe/facts.h"
#include "probe/script.h"
#include "recipe/gpu_archs.h"

namespace apexbuild {

struct RecordRequest {
  const Facts& facts;
  Path tree;
  Path staging;  // Emptied first.
  Strings setup_args;
  Strings options;        // --ext names.
  bool optional = false;  // One that fails or adds nothing is noted, not an error.
  GpuArchs archs;
  bool nvcc_stand_in = false;
  std::string extra_path;
};

std::unique_ptr<Script> start_recorder(const PythonFacts& python);
// What the real setup.py would run, uncorrected but for its version.
Plan record(Script& recorder, const RecordRequest& request);

// The --options that this setup.py mentions, without their dashes.
Strings options_in(const std::string& setup_py);

}  // namespace apexbuild
