#pragma once

#include "pipeline/survey.h"
#include "pipeline/wheel_cache.h"

namespace apexbuild {

// Downloads into `folder`, and verifies, the wheel at --prebuilt that is what this build would
// make. nullopt only if the index has none: a failing server is an error.
std::optional<VerifiedWheel> find_prebuilt(Session& session, const Survey& survey,
                                           const Path& folder);

}  // namespace apexbuild
