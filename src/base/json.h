// For .cpp files. Headers include json_fwd.h.
#pragma once

#include <nlohmann/json.hpp>

#include "base/json_fwd.h"
#include "base/types.h"

// Converts a plain struct to and from an object with the same names.
#define APEXBUILD_JSON NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

namespace apexbuild {

constexpr std::uint64_t kMostJsonBytes = 64 * kMiB;

// For JSON that another machine wrote. Throws if it is malformed, too large or too deep.
Json parse_json(std::string_view text);
// Also if its "format" is another.
Json parse_versioned(std::string_view text, int format);

// Tools' output need not be UTF-8, and must not stop a report from being written.
inline std::string dump(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace apexbuild
