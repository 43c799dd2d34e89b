#pragma once

#include "plan/plan.h"
#include "wheel/manylinux.h"
#include "wheel/provenance.h"

namespace apexbuild {

struct PackRequest {
  const Plan& plan;
  Tree binaries;  // By their path in the wheel.
  Tree licences;
  const Provenance& provenance;
  std::string local_version;
  std::string platform;  // The tag that it must earn, or "" for the best.
  std::string architecture;
  Runtime runtime;
  std::int64_t time = 0;
};

// Writes the wheel into `folder`, and returns its path.
Path pack_wheel(const PackRequest& request, const Path& folder);

}  // namespace apexbuild
