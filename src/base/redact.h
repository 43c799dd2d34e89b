#pragma once

#include "base/types.h"

namespace apexbuild {

// From now on `redact` hides this text wherever it stands.
void register_secret(const std::string& secret);
// Whether an environment variable with this name holds a credential.
bool names_a_secret(std::string_view variable);
// Hides credentials in addresses, and every registered secret. All output passes through here.
std::string redact(std::string_view text);

}  // namespace apexbuild
