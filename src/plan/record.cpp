#include "plan/record.h"

#include "base/json.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "diagnose/explain.h"
#include "os/files.h"
#include "plan/recorded_module.h"
#include "probe/cuda.h"

namespace apexbuild {

APEXBUILD_JSON(Metadata, name, version, fields, description, requirements, entry_points, packages)

namespace {

constexpr std::uint64_t kSetupSeconds = 1800;

StringMap setup_environment(const RecordRequest& request) {
  const Facts& facts = request.facts;
  const CudaToolkit& toolkit = facts.cuda.toolkit;
  StringMap environment = facts.compiler.environment;
  const auto prepend = [&](const std::string& variable, Strings folders) {
    append(folders,
           split(environment.contains(variable) ? environment[variable] : get_env(variable),
                 kPathSeparator));
    environment[variable] = join(folders, kPathSeparator);
  };
  prepend("PATH", {Path(facts.ninja.path).parent_path().string()});
  environment["TORCH_NO_COMPILER_WRAPPER"] = "1";
  environment["TORCH_EXTENSIONS_DIR"] = (request.staging.parent_path() / "jit").string();
  // A setup.py that runs git must not find a repository above the cache.
  environment["GIT_CEILING_DIRECTORIES"] = request.tree.parent_path().string();
  if (facts.compiler.is_msvc()) {
    environment["DISTUTILS_USE_SDK"] = "1";  // Or setuptools would choose a toolset of its own.
    environment["CC"] = environment["CXX"] = "cl";
  } else {
    environment["CC"] = shell_quote(facts.compiler.cc);
    environment["CXX"] = shell_quote(facts.compiler.cxx);
  }
  if (toolkit.home.empty()) return environment;
  environment["CUDA_HOME"] = toolkit.home;
  environment["TORCH_CUDA_ARCH_LIST"] = format_gpu_archs(request.archs);
  // For what setup.py really compiles, such as apex's probe of NCCL's version.
  Strings includes{toolkit.include_folder};
  for (const auto& folder : supplementary_cuda_folders(toolkit, facts.torch))
    includes.push_back(folder + "/include");
  prepend("CPLUS_INCLUDE_PATH", includes);
  prepend("LIBRARY_PATH", {toolkit.library_folder});
  return environment;
}

void read_options(const Json& tried, const RecordRequest& request, Plan& plan) {
  for (const auto& name : request.options) {
    const Json& result = tried.at("--" + name);
    const Strings added = result["modules"];
    for (auto& module : plan.modules) {
      if (has(added, module.name)) module.option = name;
    }
    if (!added.empty()) continue;
    const std::string said = result["said"];
    if (request.optional) {
      plan.idle_options[name] = said.empty() ? "setup.py adds no module for it" : said;
    } else if (result["unread"]) {
      const Strings known = options_in(read_file(request.tree / "setup.py"));
      fail(Exit::Usage, "unknown-option",
           fmt::format("This setup.py has no option --{}.{}", name, did_you_mean(name, known)),
           known.empty() ? "Leave it out." : "Its options are " + join(known, ", ") + ".");
    } else {
      fail(Exit::Build, "module-dropped",
           fmt::format("setup.py accepts --{} but adds no module for it.", name),
           "Give it what it says that it lacks, or leave the option out.", said);
    }
  }
}

}  // namespace

Strings options_in(const std::string& setup_py) {
  Strings names;
  for (const auto& name : Regex(R"(["']--(\w+)["'])").capture_all(setup_py))
    append_new(names, name);
  return names;
}

std::unique_ptr<Script> start_recorder(const PythonFacts& python) {
  return std::make_unique<Script>(Command{.argv = {python.command},
                                          .environment = {{"PYTHONHASHSEED", "0"}},
                                          .timeout_seconds = static_cast<double>(limit_from(
                                              "APEXBUILD_SETUP_SECONDS", kSetupSeconds))},
                                  "src/plan/record.py");
}

Plan record(Script& recorder, const RecordRequest& request) {
  const Facts& facts = request.facts;
  if (!path_exists(request.tree / "setup.py")) {
    fail(Exit::Source, "setup-missing", "The source has no setup.py at its top.",
         "Point --source at the folder that holds it.");
  }
  remove_tree(request.staging);
  fs::create_directories(request.staging);
  const std::string& nvcc = facts.cuda.toolkit.version;
  const bool minor_mismatch =
      !nvcc.empty() && nvcc != facts.torch.cuda && Version(nvcc)[0] == Version(facts.torch.cuda)[0];
  Strings options;
  for (const auto& name : request.options) options.push_back("--" + name);
  const Json question{
      {"tree", request.tree.string()},
      {"environment", setup_environment(request)},
      {"staging", request.staging.string()},
      {"setup_args", request.setup_args},
      {"options", options},
      {"optional", request.optional},
      {"cuda_home", facts.cuda.toolkit.home},
      {"accept_cuda", minor_mismatch ? nvcc : ""},
      {"nvcc_stand_in", request.nvcc_stand_in},
      {"extra_path", request.extra_path.empty() ? Strings{} : Strings{request.extra_path}}};
  Json reply;
  const Outcome outcome = recorder.finish(question, reply);
  log::detail(outcome.output);
  if (!reply.is_object()) {
    fail_with_log(
        Exit::Build,
        {"setup-failed", Severity::Error, fmt::format("setup.py {}.", outcome.describe()),
         outcome.end == Outcome::End::TimedOut ? "It may be waiting for the network or a lock. If "
                                                 "it is only slow, raise APEXBUILD_SETUP_SECONDS."
                                               : "The log has all that it printed."},
        outcome.output);
  }

  Plan plan{reply["metadata"], request.staging / "lib", request.staging / "scripts"};
  plan.variables_read = reply["variables_read"];
  for (const auto& module : reply["modules"]) {
    const std::vector<Strings> commands = module["commands"];
    plan.modules.push_back({module["name"], module["file"]});
    read_commands(plan.modules.back(), commands, request.tree);
    append(plan.recorded, commands);
  }
  std::ranges::sort(plan.modules, {}, &Module::name);
  read_options(reply["options"], request, plan);
  if (const std::string written = reply.value("written_version", plan.metadata.version);
      written != plan.metadata.version) {
    plan.corrections.push_back(
        {"valid-version",
         fmt::format("pip refuses the version {}, so it is {}", written, plan.metadata.version)});
  }
  if (reply["supplied_pkg_resources"]) {
    plan.corrections.push_back(
        {"pkg-resources", "this torch imports pkg_resources, which this setuptools no longer has"});
  }
  if (minor_mismatch) {
    plan.corrections.push_back(
        {"cuda-minor-version",
         fmt::format("setup.py would refuse nvcc {}, which works with torch's CUDA {}", nvcc,
                     facts.torch.cuda)});
  }
  if (request.nvcc_stand_in)
    plan.corrections.push_back(
        {"nvcc-stand-in", "setup.py asks nvcc for its version, though no CUDA module is built"});
  return plan;
}

}  // namespace apexbuild
