#pragma once

#include "os/cache.h"
#include "os/environment.h"
#include "probe/facts.h"

namespace apexbuild {

// `command` as CXX would give it. Its `cxx` is "" if it does not run. `cc` "": the one beside it.
CompilerFacts probe_compiler(const std::string& command, const std::string& cc, const Cache& cache);

// CXX if that is set. Otherwise the first of g++, c++, g++-N and clang++ that torch and `toolkit`
// accept, or else the first that runs, so that the checks can say what is wrong with it.
CompilerFacts choose_compiler(const TorchFacts& torch, const CudaToolkit& toolkit,
                              const Cache& cache);

inline Environment environment_of(const CompilerFacts& compiler) {
  return {compiler.environment.begin(), compiler.environment.end()};
}

bool too_old_for(const CompilerFacts& compiler, const TorchFacts& torch);
bool too_new_for(const CompilerFacts& compiler, const CudaToolkit& toolkit);

// What stops a tiny program from building in torch's language standard, or "".
std::string try_compiler(const CompilerFacts& compiler, const TorchFacts& torch,
                         const Cache& cache);

}  // namespace apexbuild
