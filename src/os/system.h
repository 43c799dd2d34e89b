#pragma once

#include "os/environment.h"

namespace apexbuild {

// Where the machine's own files are looked for: /sys, /etc, /usr/local/cuda and the like.
// APEXBUILD_SYSTEM_ROOT moves them, which lets one machine stand for another.
inline Path system_path(std::string_view absolute) {
  return get_env("APEXBUILD_SYSTEM_ROOT") + std::string(absolute);
}

// What this process may really use: its CPU set and its cgroup's limits count.
int usable_cores();
std::uint64_t usable_memory();

// Children inherit it.
void lower_own_priority();

// From Windows' registry, with a key such as "HKCU/Software". "" if it is not set, and elsewhere.
std::string registry_value(const std::string& key, const std::string& name);

std::string machine_architecture();
// "" under another C library.
std::string glibc_version();
// As "1000:1000".
std::string user_and_group();
bool is_root();
bool in_group(const std::string& name);
// The loader first, then every shared library in this process. Empty for a static binary.
std::vector<Path> loaded_libraries();

}  // namespace apexbuild
