#pragma once

#include "source/snapshot.h"

namespace apexbuild {

bool is_repository(const Path& folder);
// Reads `origin`'s commit, else its ref, else HEAD, in place: the repository may be shallow, or
// lack objects that this tree does not use.
Snapshot read_repository(const Path& folder, const Origin& origin);
// Tries the address and then each mirror. A commit or tag that was fetched once needs no network.
Snapshot fetch_repository(const Origin& origin, const Cache& cache, const Network& network);

// A value from the user's git configuration, or "".
std::string git_setting(const std::string& name);
// `url` after git's url.<base>.insteadOf settings.
std::string rewritten_url(const std::string& url);

}  // namespace apexbuild
