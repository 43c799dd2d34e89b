#pragma once

#include <map>
#include <string_view>

namespace apexbuild {

// The recipes, patches, Python scripts and data tables, by their path in the repository.
using EmbeddedFiles = std::map<std::string_view, std::string_view>;
const EmbeddedFiles& embedded_files();

inline std::string_view embedded(std::string_view path) { return embedded_files().at(path); }

}  // namespace apexbuild
