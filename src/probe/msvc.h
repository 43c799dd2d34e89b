#pragma once

#include "os/cache.h"
#include "probe/facts.h"

namespace apexbuild {

// The newest toolset that `toolkit` accepts, or else the newest, with the environment that its
// vcvars script gives. With no Visual Studio, a cl.exe on PATH. Its `cxx` is "" if there is none.
CompilerFacts choose_msvc(const CudaToolkit& toolkit, const Cache& cache);

}  // namespace apexbuild
