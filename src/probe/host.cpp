#include "probe/host.h"

#include "base/regex.h"
#include "base/text.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"

namespace apexbuild {
namespace {

std::string package_manager(const std::string& os_release) {
  const std::string family =
      lower(join(Regex(R"((?m)^ID(?:_LIKE)?=(.*))").capture_all(os_release), " "));
  if (Regex("debian|ubuntu").found_in(family)) return "apt";
  if (contains(family, "suse")) return "zypper";
  if (!Regex("rhel|fedora|centos|euler|kylin|anolis|amzn").found_in(family)) return {};
  return which("yum") && !which("dnf") ? "yum" : "dnf";
}

std::uint64_t free_disk(Path folder) {
  while (!path_exists(folder) && folder.has_relative_path()) folder = folder.parent_path();
  return fs::space(folder).available;
}

}  // namespace

HostFacts probe_host(const Path& cache_folder) {
  // The longest header of a managed torch lies 170 characters below the cache.
  constexpr std::size_t kLongestCachePath = 80;
  const std::string os_release = read_file_or_empty(system_path("/etc/os-release"));
  return {
      .architecture = machine_architecture(),
      .glibc = glibc_version(),
      .distribution = kWindows
                          ? "Windows, build " +
                                registry_value("HKLM/Software/Microsoft/Windows NT/CurrentVersion",
                                               "CurrentBuildNumber")
                          : Regex(R"re((?m)^PRETTY_NAME="?([^"\n]*))re").capture(os_release),
      .package_manager = kWindows ? "winget" : package_manager(os_release),
      .cores = usable_cores(),
      .memory = usable_memory(),
      .free_disk = free_disk(cache_folder),
      .root = is_root(),
      .wsl = !kWindows &&
             contains(lower(read_file_or_empty(system_path("/proc/version"))), "microsoft"),
      .container = path_exists(system_path("/.dockerenv")) ||
                   path_exists(system_path("/run/.containerenv")) ||
                   !get_env("KUBERNETES_SERVICE_HOST").empty(),
      .windows = kWindows,
      .short_paths = kWindows && cache_folder.native().size() > kLongestCachePath &&
                     registry_value("HKLM/System/CurrentControlSet/Control/FileSystem",
                                    "LongPathsEnabled") != "1",
  };
}

ToolFacts probe_tool(const Strings& candidates) {
  for (const auto& candidate : candidates) {
    const auto program = which(candidate);
    const auto banner = program ? query({program->string(), "--version"}) : std::nullopt;
    if (banner) return {program->string(), Regex(R"((\d+\.\d+(?:\.\d+)?))").capture(*banner)};
  }
  return {};
}

bool docker_daemon_lacks_proxy() {
  if (!which("docker")) return false;
  const Outcome info = run(
      {.argv = {"docker", "info", "--format", "{{.ServerVersion}}|{{.HTTPProxy}}{{.HTTPSProxy}}"},
       .timeout_seconds = 3});
  return info.ok() && Regex(R"((?m)^[^|\s]+\|$)").found_in(info.output);
}

}  // namespace apexbuild
