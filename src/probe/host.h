#pragma once

#include "probe/facts.h"

namespace apexbuild {

HostFacts probe_host(const Path& cache_folder);
// The first of `candidates` (names or paths) that answers --version.
ToolFacts probe_tool(const Strings& candidates);
// Whether a Docker daemon answers, and has no proxy of its own.
bool docker_daemon_lacks_proxy();

}  // namespace apexbuild
