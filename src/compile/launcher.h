#pragma once

#include "compile/graph.h"
#include "os/cache.h"
#include "os/environment.h"
#include "recipe/options.h"

namespace apexbuild {

// Puts ccache, and the user's --launcher, before the compilers that each can serve. Returns the
// environment that they need. `salt` is whatever else the objects depend on.
Environment add_launchers(Graph& graph, const Options& options, const Facts& facts,
                          const Cache& cache, const std::string& salt);

}  // namespace apexbuild
