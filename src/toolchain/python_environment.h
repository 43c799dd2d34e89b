#pragma once

#include "probe/facts.h"
#include "recipe/recipe.h"
#include "toolchain/provisioner.h"

namespace apexbuild {

// What pip must install for this recipe: torch first.
Strings python_requirements(const Recipe& recipe, const Options& options,
                            const std::string& python_version);

// The Python that the flags ask for, with the right torch in it: the user's own if it has that,
// else a managed one. In a dry run it may still lack torch, or be absent.
PythonFacts obtain_python(Provisioner& provisioner, const Recipe& recipe);

// Installs those of `packages` that `python` lacks beside it, not into it, and adds them to its
// facts. Returns the folder to put on its path, or "".
std::string supplement_python(Provisioner& provisioner, PythonFacts& python,
                              const StringMap& packages);

}  // namespace apexbuild
