// For .cpp files. Headers include json_fwd.h.
#pragma once

#include <nlohmann/json.hpp>

#include "base/json_fwd.h"
#include "base/types.h"

// Converts a plain struct to and from an object with the same names.
#define APEXBUILD_JSON NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

namespace apexbuild {

// Tools' output need not be UTF-8, and must not stop a report from being written.
inline std::string dump(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace apexbuild
