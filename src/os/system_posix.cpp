#include <link.h>
#include <nss.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cmath>

#include "base/regex.h"
#include "base/text.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/system.h"

namespace apexbuild {
namespace {

#ifdef APEXBUILD_STATIC
// Any other name service would load the host's modules, which are for another glibc than ours.
const int kBuiltInNameServices =
    __nss_configure_lookup("hosts", "files dns") + __nss_configure_lookup("passwd", "files");
#endif

// 0 for "max", "-1" and no file: each means no limit.
double number_in(const std::string& text, const std::string& pattern = R"(^(\d+))") {
  const std::string digits = Regex(pattern).capture(text);
  return digits.empty() ? 0 : std::stod(digits);
}

// This process's cgroup folders (v1 and v2) and all above them, since any may set the limit.
std::vector<Path> cgroup_folders(const std::string& controller) {
  std::vector<Path> folders;
  static const Regex entry(R"(^\d+:([^:]*):/(.*))");
  for (const auto& line : split(read_file_or_empty(system_path("/proc/self/cgroup")), "\n")) {
    const Strings parts = entry.groups(line);
    if (parts.empty() || !(parts[1].empty() || has(split(parts[1], ","), controller))) continue;
    folders.push_back(system_path("/sys/fs/cgroup") / (parts[1].empty() ? "" : controller));
    for (const auto& name : split(parts[2], "/")) folders.push_back(folders.back() / name);
  }
  return folders;
}

}  // namespace

int usable_cores() {
  cpu_set_t allowed;
  double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
  for (const auto& folder : cgroup_folders("cpu")) {
    const std::string limit = read_file_or_empty(folder / "cpu.max") +
                              read_file_or_empty(folder / "cpu.cfs_quota_us") +
                              read_file_or_empty(folder / "cpu.cfs_period_us");
    const double quota = number_in(limit);
    const double period = number_in(limit, R"(^\d+\s+(\d+))");
    if (period > 0) cores = std::min(cores, std::ceil(quota / period));
  }
  return std::max(1, static_cast<int>(cores));
}

std::uint64_t usable_memory() {
  double bytes = 1024 * number_in(read_file_or_empty("/proc/meminfo"), R"(MemAvailable:\s*(\d+))");
  for (const auto& folder : cgroup_folders("memory")) {
    const double limit = number_in(read_file_or_empty(folder / "memory.max") +
                                   read_file_or_empty(folder / "memory.limit_in_bytes"));
    // Cached files are given up on demand, so only anonymous memory counts as taken.
    const double taken =
        number_in(read_file_or_empty(folder / "memory.stat"), R"((?m)^(?:anon|total_rss) (\d+))");
    if (limit > 0) bytes = std::min(bytes, std::max(0.0, limit - taken));
  }
  return static_cast<std::uint64_t>(bytes);
}

void lower_own_priority() { std::ignore = nice(10); }

std::string registry_value(const std::string& /*key*/, const std::string& /*name*/) { return {}; }

std::string machine_architecture() {
  utsname names{};
  uname(&names);
  return names.machine;
}

std::string glibc_version() {
  // Not our own libc's answer: the self-contained binary carries another than the machine has.
  static const Regex banner(R"(release version (\d+\.\d+))");
  for (const std::string& folder :
       Strings{"/lib/" + machine_architecture() + "-linux-gnu", "/lib64", "/lib"}) {
    std::string version = banner.capture(read_file_or_empty(Path(folder) / "libc.so.6"));
    if (!version.empty()) return version;
  }
  return {};
}

std::string user_and_group() { return fmt::format("{}:{}", getuid(), getgid()); }

bool is_root() { return geteuid() == 0; }

bool in_group(const std::string& name) {
  const std::string id = Regex("(?m)^" + name + R"(:[^:]*:(\d+):)")
                             .capture(read_file_or_empty(system_path("/etc/group")));
  std::vector<gid_t> groups(getgroups(0, nullptr));
  getgroups(static_cast<int>(groups.size()), groups.data());
  groups.push_back(getegid());
  return !id.empty() && has(groups, std::stoul(id));
}

std::vector<Path> loaded_libraries() {
  std::vector<Path> libraries;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* data) {
        auto& found = *static_cast<std::vector<Path>*>(data);
        const Path file = info->dlpi_name;
        const bool is_loader = file.filename().string().starts_with("ld-");
        if (file.is_absolute()) found.insert(is_loader ? found.begin() : found.end(), file);
        return 0;
      },
      &libraries);
  return libraries;
}

}  // namespace apexbuild
