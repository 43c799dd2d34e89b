#pragma once

#include "base/json_fwd.h"
#include "base/types.h"

namespace apexbuild {

// What one run leaves in the cache for the next. Each file carries a checksum.
void write_state(const Path& file, const Json& state);
// Null if it is missing, altered or in another format, so that the work is simply redone.
Json read_state(const Path& file);

}  // namespace apexbuild
