#pragma once

#include "cli/command.h"

namespace apexbuild {

using CommandFunction = void (*)(const Invocation&, Report&);

// Fills `invocation` from its `arguments`, and returns the command to run. Null after --help or
// --version, whose text is then in `report`.
CommandFunction parse_command_line(Invocation& invocation, Report& report);

}  // namespace apexbuild
