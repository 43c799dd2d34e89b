// What the modules of a Windows wheel need in order to load.
#pragma once

#include "os/tree.h"

namespace apexbuild {

// Fails unless every binary is for x86-64 and needs only DLLs of the wheel, Windows, this Python,
// torch and CUDA. Returns the files that define a Python module.
Strings audit_dlls(const Tree& files, const std::string& python_tag);

// Windows never says which file made a load fail. This follows the imports of `binary` through
// `folders` to find it, and gives a sentence, or "".
std::string why_dll_fails(const Path& binary, const std::vector<Path>& folders);

}  // namespace apexbuild
