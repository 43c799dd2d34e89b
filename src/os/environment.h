#pragma once

#include "base/types.h"

namespace apexbuild {

// Changes to this process's environment, for a child. nullopt removes a variable.
using Environment = std::map<std::string, std::optional<std::string>>;

// "" when it is not set.
std::string get_env(const std::string& name);
StringMap current_environment();
// Removes every variable that holds a credential, for children that run the source's own code.
Environment without_secrets();

// The first program of that name on PATH; a name with a slash is looked up as it is.
std::optional<Path> which(const std::string& program);
bool is_executable(const Path& file);
// The program that starts apexbuild again.
Path own_executable();

}  // namespace apexbuild
