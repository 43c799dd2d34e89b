#include "probe/python.h"

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "os/files.h"
#include "os/system.h"
#include "probe/script.h"

namespace apexbuild {

APEXBUILD_JSON(PackageFacts, version, folder)
APEXBUILD_JSON(InstalledApex, folder, version, unrelated, has_extensions, built_for_torch)
APEXBUILD_JSON(PythonFacts, command, version, tag, machine, bits, prefix, base_prefix, site_folder,
               layout, writable, include_folder, config_folder, has_headers, has_ensurepip,
               search_path, packages, apex)
APEXBUILD_JSON(TorchFacts, version, error, folder, cuda, cxx11_abi, cxx_standard, oldest_gcc,
               abi_defines, include_folders, library_folders, gpu_archs, pip_cuda_folders)

namespace {

Strings active_pythons() {
  Strings commands;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const Path program = Path(get_env(variable)) / "bin/python";
    if (!get_env(variable).empty() && is_executable(program)) commands.push_back(program);
  }
  for (const char* name : {"python3", "python"}) {
    if (const auto found = which(name)) commands.push_back(*found);
  }
  return commands;
}

Strings installed_pythons(const std::string& series) {
  const Path home = get_env("HOME");
  std::vector<Path> parents{Path(get_env("PYENV_ROOT")) / "versions", home / ".pyenv/versions",
                            home / ".local/share/uv/python", system_path("/opt/python")};
  Strings prefixes = split(read_file_or_empty(home / ".conda/environments.txt"), "\r\n");
  for (const auto& parent : parents) {
    for (const auto& prefix : list_folder(parent)) prefixes.push_back(prefix);
  }
  Strings folders = split(get_env("PATH"), ":");
  for (const auto& prefix : prefixes) folders.push_back(prefix + "/bin");
  Strings commands;
  for (const auto& folder : folders) {
    const Path program = Path(folder) / ("python" + series);
    if (program.is_absolute() && is_executable(program)) append_new(commands, program);
  }
  return commands;
}

}  // namespace

bool is_python_version(const std::string& request) {
  return Regex(R"(^\d+\.\d+(\.\d+)?$)").found_in(request);
}

PythonFacts probe_python(const std::string& command) {
  Json reply;
  const Outcome outcome =
      Script({.argv = {command}, .timeout_seconds = 120}, "src/probe/interpreter.py")
          .finish({}, reply);
  if (!reply.is_object()) {
    const bool too_old = contains(outcome.output, "SyntaxError");
    fail(Exit::Environment, too_old ? "python-too-old" : "python-not-found",
         too_old ? command + " is older than Python 3.7."
                 : fmt::format("{} is not a working Python: it {}.", command, outcome.describe()),
         "Pass --python with a version such as 3.10, or the path of an interpreter.",
         last_lines(outcome.output, 3));
  }
  auto python = reply.get<PythonFacts>();
  // A Python for another processor runs only through the emulator's wrapper that we were given.
  if (python.machine != machine_architecture()) python.command = command;
  return python;
}

std::vector<PythonFacts> find_pythons(const std::string& request) {
  if (!request.empty() && !is_python_version(request)) {
    const Path program = fs::is_directory(request) && contains(request, "/")
                             ? Path(request) / "bin/python"
                             : Path(request);
    return {probe_python(which(program).value_or(program))};
  }
  if (!request.empty() && Version(request) < Version("3.7")) {
    fail(Exit::Usage, "python-too-old",
         fmt::format("apexbuild cannot build for Python {}.", request), "Use Python 3.7 or later.");
  }
  Strings commands = active_pythons();
  commands.resize(std::min<std::size_t>(commands.size(), 1));
  if (request.empty()) {
    if (commands.empty()) return {};
    return {probe_python(commands[0])};
  }
  append(commands, installed_pythons(series_of(request)));
  std::vector<PythonFacts> found;
  for (const auto& command : commands) {
    try {
      PythonFacts python = probe_python(command);
      if (!Version(python.version).within(Version(request))) continue;
      if (python.packages.contains("torch")) return {python};
      found.push_back(std::move(python));
    } catch (const Error& error) {
      // A pyenv shim for a version that is not selected fails like this.
      if (error.exit == Exit::Interrupted) throw;
      log::detail(error.what());
    }
  }
  std::stable_partition(found.begin(), found.end(),
                        [](auto& each) { return each.has_headers && each.has_ensurepip; });
  return found;
}

TorchFacts probe_torch(const PythonFacts& python, const Cache& cache,
                       const std::function<void()>& before_import) {
  if (!python.packages.contains("torch")) return {};
  const Path folder = python.packages.at("torch").folder;
  std::vector<Path> files{python.command, folder / "version.py", folder / "utils/cpp_extension.py",
                          folder / "lib/libtorch_python.so"};
  files.insert(files.end(), python.search_path.begin(), python.search_path.end());
  const Json facts = cache.remember("torch " + get_env("LD_LIBRARY_PATH"), files, [&] {
    if (before_import) before_import();
    Json reply;
    const Outcome outcome =
        Script({.argv = {python.command}, .timeout_seconds = 600}, "src/probe/torch_facts.py")
            .finish({}, reply);
    if (reply.is_object()) return reply;
    return Json{{"error",
                 fmt::format("Python {}:\n{}", outcome.describe(), last_lines(outcome.output, 4))}};
  });
  return facts.get<TorchFacts>();
}

}  // namespace apexbuild
