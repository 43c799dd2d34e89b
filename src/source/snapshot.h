#pragma once

#include "net/proxy.h"
#include "os/cache.h"
#include "os/tree.h"
#include "recipe/recipe.h"

namespace apexbuild {

struct Snapshot {
  Tree files;
  std::string commit;  // "" for a plain folder.
  std::int64_t time = 0;
  std::map<std::string, Origin> submodules;
};

// Marks a tree that `apexbuild source` wrote, and says what has been applied to it.
inline const std::string kSourceMarker = ".apexbuild-source.json";

// The files of `origin`, be it built in, a plain folder, a local repository or an address.
// It never writes to a local one. `out` is left out of a plain folder, as are build products.
Snapshot load_snapshot(const Origin& origin, const Cache& cache, const Network& network,
                       const Path& out);
bool is_plain_folder(const std::string& location);

}  // namespace apexbuild
