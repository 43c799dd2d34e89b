// Editing compilers' argument vectors.
#pragma once

#include <functional>

#include "base/types.h"

namespace apexbuild {

// Removes each of these options with its value ("-o x" or "-o=x"), and returns the values.
Strings take_option(Strings& command, const Strings& names);
// Removes and returns the arguments that match.
Strings take_flags(Strings& command, const std::string& pattern);

// Calls `edit` with each -I, -isystem, -L and /LIBPATH: and its folder. An empty result removes the
// option.
void edit_folders(
    Strings& command,
    const std::function<std::string(const std::string& option, const std::string& folder)>& edit);
Strings include_folders(Strings command);

}  // namespace apexbuild
