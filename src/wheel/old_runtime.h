#pragma once

#include "os/cache.h"
#include "probe/facts.h"
#include "recipe/options.h"

namespace apexbuild {

// A folder to put first on the linker's path. With it, -lstdc++ takes from the shared library only
// what `platform` has, and the few newer functions from the static one. Linking all of libstdc++
// statically would put a second copy of its locales and streams in torch's process.
Path make_old_runtime(const CompilerFacts& compiler, const Platform& platform, const Cache& cache);

}  // namespace apexbuild
