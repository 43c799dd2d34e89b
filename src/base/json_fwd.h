#pragma once

#include <nlohmann/json_fwd.hpp>

namespace apexbuild {

using Json = nlohmann::json;

}  // namespace apexbuild
