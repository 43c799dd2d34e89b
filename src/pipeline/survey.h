#pragma once

#include "pipeline/session.h"
#include "probe/facts.h"
#include "recipe/gpu_archs.h"
#include "toolchain/provisioner.h"

namespace apexbuild {

// The machine as a build will use it. `doctor` makes the same survey as a dry run, so the two
// cannot disagree.
struct Survey {
  Facts facts;
  GpuArchs archs;
  std::string extra_path;  // Packages that we installed beside the user's Python.
  Findings findings;
};

// The host, Python, torch and the GPUs: all that --prebuilt needs.
Survey survey_python(const Session& session, Provisioner& provisioner);
// The compilers and tools, and then every check.
void survey_toolchain(const Session& session, Provisioner& provisioner, Survey& survey);

}  // namespace apexbuild
