#pragma once

#include "probe/facts.h"

namespace apexbuild {

AscendFacts probe_ascend();

}  // namespace apexbuild
