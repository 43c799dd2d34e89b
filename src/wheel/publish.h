#pragma once

#include "base/types.h"

namespace apexbuild {

// Puts a verified wheel into `folder` by one rename, and lists it in SHA256SUMS there. A wheel of
// the same name for another torch moves into a subfolder. Returns the new path.
Path publish_wheel(const Path& wheel, const Path& folder);

}  // namespace apexbuild
