#pragma once

#include "pipeline/session.h"
#include "probe/facts.h"
#include "probe/script.h"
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
  // Started early when torch is new to us, since a build is then certain to follow.
  std::unique_ptr<Script> recorder;
  std::unique_ptr<Script> loader;
};

// The host, Python, torch and the GPUs: all that --prebuilt needs.
Survey survey_python(const Session& session, Provisioner& provisioner, bool will_verify = false);
// The compilers and tools, and then every check.
void survey_toolchain(const Session& session, Provisioner& provisioner, Survey& survey);

}  // namespace apexbuild
