#include "toolchain/python_environment.h"

#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "diagnose/remedies.h"
#include "os/files.h"
#include "os/system.h"
#include "probe/python.h"
#include "toolchain/emulation.h"

namespace apexbuild {
namespace {

constexpr const char* kDefaultPython = "3.11";

bool has_wanted_torch(const PythonFacts& python, const std::string& wanted) {
  return python.packages.contains("torch") &&
         Version(python.packages.at("torch").version).within(Version(wanted));
}

std::optional<PythonFacts> managed_python(Provisioner& provisioner, const std::string& version) {
  const auto prefix = provisioner.conda_environment("envs", {"python=" + version, "pip"});
  if (prefix) return probe_python(python_in(*prefix));
  if (provisioner.conda_obstacle().empty()) return std::nullopt;
  fail(Exit::Environment, "python-not-found",
       fmt::format("There is no Python {} on this machine.", version),
       "Install it, or pass its path with --python. " + provisioner.conda_obstacle(),
       kWindows ? "Looked on PATH, and in conda, uv and the py launcher"
                : "Looked on PATH, and in conda, pyenv, uv and /opt/python");
}

// One that has lost its Python or its torch since it was made is made again.
std::optional<PythonFacts> managed_torch(Provisioner& provisioner, const std::string& base,
                                         const Strings& requirements) {
  auto folder = provisioner.venv(base, requirements);
  if (!folder) return std::nullopt;
  if (is_executable(python_in(*folder))) {
    PythonFacts python = probe_python(python_in(*folder));
    if (python.packages.contains("torch")) return python;
  }
  if (provisioner.dry_run) return std::nullopt;
  Cache::discard(*folder);
  folder = provisioner.venv(base, requirements);
  return folder ? std::optional(probe_python(python_in(*folder))) : std::nullopt;
}

}  // namespace

Strings python_requirements(const Recipe& recipe, const Options& options,
                            const std::string& python_version) {
  std::string torch = options.torch;
  for (const auto& [range, version] : recipe.default_torch) {
    if (torch.empty() && Version(python_version).satisfies(range)) torch = version;
  }
  const bool series_only = std::ranges::count(torch, '.') == 1;
  Strings requirements{torch.empty() ? "torch" : "torch==" + torch + (series_only ? ".*" : ""),
                       "setuptools"};
  for (const auto& name : recipe.build_requires) append_new(requirements, name);
  for (const auto& name : recipe.run_requires) append_new(requirements, name);
  return requirements;
}

PythonFacts obtain_python(Provisioner& provisioner, const Recipe& recipe) {
  const Options& options = provisioner.options;
  std::vector<PythonFacts> found = find_pythons(options.python);
  const std::string version = !found.empty()           ? series_of(found[0].version)
                              : options.python.empty() ? kDefaultPython
                                                       : options.python;
  const std::string machine =
      options.platform.empty() ? "" : parse_platform(options.platform).architecture;
  if (!kWindows && !machine.empty() &&
      machine != (found.empty() ? machine_architecture() : found[0].machine)) {
    const auto command = emulated_python(provisioner, machine, version,
                                         python_requirements(recipe, options, version));
    return command ? probe_python(command->string()) : PythonFacts{};
  }
  // No torch can be installed for a 32-bit Python, and the checks say so.
  if (!found.empty() && (found[0].bits != 64 || has_wanted_torch(found[0], options.torch)))
    return found[0];

  // Debian's Python makes no venv until python3-venv is installed; conda's can stand in for it.
  const bool usable = !found.empty() && ((found[0].has_ensurepip && found[0].has_headers) ||
                                         !provisioner.conda_obstacle().empty());
  const std::optional<PythonFacts> base = usable ? found[0] : managed_python(provisioner, version);
  if (!base) return {};
  const Strings requirements = python_requirements(recipe, options, base->version);
  const std::string lack =
      fmt::format("{} has no {}", found.empty() ? "Python " + version : found[0].command,
                  options.torch.empty() ? "torch" : "torch " + options.torch);
  if (!provisioner.dry_run) log::info(lack + ", so the build uses a managed environment.");
  if (auto python = managed_torch(provisioner, base->command, requirements)) return *python;
  if (!provisioner.pip_obstacle().empty()) {
    fail(Exit::Environment, "torch-not-installed",
         fmt::format("{}, and {}", lack, provisioner.pip_obstacle()),
         pip_command(*base, {"install", requirements[0]}));
  }
  PythonFacts bare = *base;
  bare.packages.erase("torch");
  return bare;
}

std::string supplement_python(Provisioner& provisioner, PythonFacts& python,
                              const StringMap& packages) {
  Strings missing;
  for (const auto& [name, requirement] : packages) {
    if (!python.packages.contains(replace_all(lower(name), "-", "_")))
      missing.push_back(requirement);
  }
  if (missing.empty()) return {};
  // With no dependencies, or torch_npu would bring a second torch.
  const auto folder = provisioner.venv(python.command, missing, false);
  if (!folder && !provisioner.pip_obstacle().empty()) {
    missing.insert(missing.begin(), "install");
    fail(Exit::Environment, "python-package-missing",
         fmt::format("The build needs {} in {}, and {}",
                     join({missing.begin() + 1, missing.end()}, " and "), python.command,
                     provisioner.pip_obstacle()),
         pip_command(python, missing));
  }
  if (!folder) return {};
  const PythonFacts supplement = probe_python(python_in(*folder));
  python.packages.insert(supplement.packages.begin(), supplement.packages.end());
  return supplement.site_folder;
}

}  // namespace apexbuild
