#pragma once

namespace apexbuild {

// After this, Ctrl-C and SIGTERM only set a flag, so that children end and files are cleaned up.
void catch_interrupts();
bool interrupted();
void throw_if_interrupted();

}  // namespace apexbuild
