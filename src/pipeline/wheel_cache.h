#pragma once

#include "os/cache.h"
#include "wheel/verify.h"

namespace apexbuild {

// Every input of a build by a readable name. Their hash is the wheel's key.
using Inputs = StringMap;

struct VerifiedWheel {
  Path path;
  std::string sha256;
  Strings modules;
  std::vector<CheckResult> checks;
  StringMap left_out;
  std::string variant;
  bool cached = false;
};

// Some inputs are known only after a build: the headers that the compilers read, and the
// variables that setup.py read.
struct DiscoveredInputs {
  StringMap stamps;
  Strings variables;
};

class WheelCache {
 public:
  WheelCache(const Cache& cache, Inputs inputs, const Path& workspace);

  // Otherwise `reasons` says what differs from the last build.
  std::optional<VerifiedWheel> find(Strings& reasons) const;
  // Returns it at its place in the cache.
  [[nodiscard]] VerifiedWheel store(VerifiedWheel wheel, const DiscoveredInputs& discovered) const;

 private:
  Inputs inputs_;
  Path folder_;
  Path last_inputs_;
};

}  // namespace apexbuild
