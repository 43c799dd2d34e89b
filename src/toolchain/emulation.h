#pragma once

#include "toolchain/provisioner.h"

namespace apexbuild {

// A Python for another processor, with `requirements` in it, as a script that runs it under
// qemu-user. The rest of the build then treats it as any other interpreter. nullopt in a dry run.
std::optional<Path> emulated_python(Provisioner& provisioner, const std::string& machine,
                                    const std::string& version, const Strings& requirements);

}  // namespace apexbuild
