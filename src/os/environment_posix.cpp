#include <unistd.h>

#include "base/redact.h"
#include "base/text.h"
#include "os/environment.h"

namespace apexbuild {

std::string get_env(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

StringMap current_environment() {
  StringMap variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    const auto equals = text.find('=');
    variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

Environment without_secrets() {
  Environment changes;
  for (const auto& [name, value] : current_environment()) {
    if (names_a_secret(name)) changes[name] = std::nullopt;
  }
  return changes;
}

bool is_executable(const Path& file) {
  return access(file.c_str(), X_OK) == 0 && fs::is_regular_file(file);
}

std::optional<Path> which(const std::string& program) {
  const Strings folders = contains(program, "/") ? Strings{""} : split(get_env("PATH"), ":");
  for (const auto& folder : folders) {
    const Path candidate = Path(folder) / program;
    if (is_executable(candidate)) return fs::absolute(candidate);
  }
  return std::nullopt;
}

Path own_executable() {
  // In a container apexbuild starts through a loader, which is what /proc would name.
  const std::string launcher = get_env("APEXBUILD_SELF");
  return launcher.empty() ? fs::read_symlink("/proc/self/exe") : Path(launcher);
}

}  // namespace apexbuild
