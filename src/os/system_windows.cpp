#include <array>
#include <thread>

#include "base/text.h"
#include "os/environment.h"
#include "os/system.h"
#include "os/win32.h"

namespace apexbuild {

int usable_cores() { return std::max(1, static_cast<int>(std::thread::hardware_concurrency())); }

std::uint64_t usable_memory() {
  MEMORYSTATUSEX memory{sizeof memory};
  GlobalMemoryStatusEx(&memory);
  // Windows never promises more than memory and the page file can hold.
  return std::min(memory.ullAvailPhys, memory.ullAvailPageFile);
}

void lower_own_priority() { SetPriorityClass(GetCurrentProcess(), BELOW_NORMAL_PRIORITY_CLASS); }

std::string machine_architecture() { return "x86_64"; }

std::string registry_value(const std::string& key, const std::string& name) {
  HKEY root = key.starts_with("HKLM/") ? HKEY_LOCAL_MACHINE : HKEY_CURRENT_USER;
  const std::wstring below = widen(replace_all(key.substr(key.find('/') + 1), "/", "\\"));
  const auto read = [&](DWORD type, auto& value) {
    DWORD size = sizeof value;
    return RegGetValueW(root, below.c_str(), widen(name).c_str(), type, nullptr, &value, &size) ==
           ERROR_SUCCESS;
  };
  if (DWORD number = 0; read(RRF_RT_REG_DWORD, number)) return std::to_string(number);
  std::array<wchar_t, 16384> text{};
  return read(RRF_RT_REG_SZ, text) ? narrow(text.data()) : "";
}

// Windows has none of these.
std::string glibc_version() { return {}; }
std::string user_and_group() { return {}; }
bool is_root() { return false; }
bool in_group(const std::string& /*name*/) { return false; }
std::vector<Path> loaded_libraries() { return {}; }

}  // namespace apexbuild
