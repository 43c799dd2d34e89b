#pragma once

#include "os/cache.h"
#include "probe/facts.h"

namespace apexbuild {

class Script;

// The interpreters that `request` may mean, best first. It is a version, a path, a command, or ""
// for the active one. For a version: the active ones, then PATH, conda, pyenv, uv and /opt/python.
std::vector<PythonFacts> find_pythons(const std::string& request);
bool is_python_version(const std::string& request);
// The interpreter of a venv, a conda environment or an installation, and a program that pip put
// there.
std::string python_in(const Path& prefix);
std::string script_in(const Path& prefix, const std::string& name);

// Fails if `command` is not a working Python 3.7 or later.
PythonFacts probe_python(const std::string& command);
// Imports torch only when it, or what stands beside it, has changed. `before_import` may then start
// a script that announces torch's facts on its way to other work.
TorchFacts probe_torch(const PythonFacts& python, const Cache& cache,
                       const std::function<Script*()>& before_import = {});

}  // namespace apexbuild
