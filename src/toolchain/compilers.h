#pragma once

#include "probe/facts.h"
#include "toolchain/provisioner.h"

namespace apexbuild {

// Puts a managed CUDA toolkit or compiler into `facts` where the machine's own cannot do this
// build, or cannot reach --platform. Returns whether it wanted one and did not get it.
bool obtain_compilers(Provisioner& provisioner, Facts& facts, bool needs_cuda);

}  // namespace apexbuild
