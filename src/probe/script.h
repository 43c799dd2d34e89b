#pragma once

#include "base/json_fwd.h"
#include "os/process.h"

namespace apexbuild {

// Runs an embedded script as `python SCRIPT REQUEST REPLY`; `command.argv` holds the interpreter.
// `reply` gets what it last wrote, or null. Files carry the data, since torch and setup.py print.
Outcome run_script(Command command, std::string_view script, const Json& request, Json& reply);

}  // namespace apexbuild
