#include "toolchain/container.h"

#include <set>

#include "base/embedded.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "diagnose/explain.h"
#include "diagnose/remedies.h"
#include "os/files.h"
#include "os/system.h"
#include "probe/host.h"

namespace apexbuild {
namespace {

// The loader splits its search path at colons, so the program does not keep the cache's own path.
const std::string kProgramMount = "/.apexbuild";

std::string find_engine(const Cache& cache) {
  const std::string chosen = get_env("APEXBUILD_CONTAINER_ENGINE");
  std::string evidence;
  for (const auto& name : chosen.empty() ? Strings{"docker", "podman"} : Strings{chosen}) {
    if (!which(name)) continue;
    const Outcome info = run({.argv = {name, "info"}, .timeout_seconds = 30});
    if (info.ok()) return name;
    evidence += fmt::format("{} info: {}\n", name, last_lines(info.output, 1));
  }
  fail(Exit::Environment, "container-engine-missing", "Neither docker nor podman works here.",
       install_command(probe_host(cache.root()), {"podman", "podman", "podman"}) +
           ". Or leave out --container: --platform reaches manylinux without one.",
       trim(evidence));
}

// The image has none of our libraries, so they travel with the program, loader and all.
Path stage_program(const Cache& cache) {
  const Path program = own_executable();
  const std::vector<Path> libraries = loaded_libraries();
  std::string identity = file_stamp(program);
  for (const auto& library : libraries) identity += file_stamp(library);
  return cache.install_once("runtime", short_hash(identity), [&](const Path& folder) {
    fs::create_directories(folder);
    fs::copy_file(program, folder / (libraries.empty() ? "apexbuild" : "program"));
    if (libraries.empty()) return;
    for (const auto& library : libraries) fs::copy_file(library, folder / library.filename());
    write_file(folder / "apexbuild",
               fmt::format("#!/bin/sh\nexport APEXBUILD_SELF={0}/apexbuild\nexec {0}/{1} "
                           "--library-path {0} {0}/program \"$@\"\n",
                           kProgramMount, libraries[0].filename()),
               true);
  });
}

// Only the names: the engine takes the values from its environment, so no password is in an
// argument, and proxy build arguments never enter an image.
void pass_variables(Command& command, const char* flag) {
  for (const auto& [name, value] : command.environment) {
    if (value) append(command.argv, {flag, name});
  }
}

std::string build_default_image(const std::string& engine, const ContainerRequest& request) {
  const std::string name = request.cuda ? "cuda" : "manylinux-" + machine_architecture();
  const std::string_view dockerfile = embedded(fmt::format("docker/{}.Dockerfile", name));
  std::string image = fmt::format("localhost/apexbuild-{}:{}", name, short_hash(dockerfile));
  if (run({.argv = {engine, "image", "inspect", image}}).ok()) return image;
  if (request.options.offline) {
    fail(Exit::Environment, "container-failed",
         "The builder image is not here, and --offline forbids making it.",
         "Pass --container=IMAGE with one that is.");
  }
  log::info("Building the image " + image);
  const TempFolder context;
  write_file(context.path() / "Dockerfile", dockerfile);
  Command build{.argv = {engine, "build", "--network", "host", "--tag", image},
                .environment = request.network.environment()};
  std::erase_if(build.environment,
                [](auto& variable) { return !lower(variable.first).ends_with("_proxy"); });
  pass_variables(build, "--build-arg");
  build.argv.push_back(context.path().string());
  const Outcome outcome = run(build);
  if (!outcome.ok()) {
    fail_with_log(Exit::Environment,
                  {"container-failed", Severity::Error, "The builder image could not be made.",
                   "`apexbuild doctor` checks the Docker daemon's proxy."},
                  outcome.output);
  }
  return image;
}

// --volume cannot take a colon; --mount is CSV, which can quote anything.
std::string mount_option(const Path& source, const Path& target, bool writable) {
  const auto quoted = [](const Path& path) { return replace_all(path.string(), "\"", "\"\""); };
  return fmt::format(R"(type=bind,"source={}","target={}"{})", quoted(source), quoted(target),
                     writable ? "" : ",readonly");
}

}  // namespace

Command container_command(const ContainerRequest& request) {
  const Options& options = request.options;
  const std::string engine = find_engine(request.cache);
  const std::string image =
      options.container->empty() ? build_default_image(engine, request) : *options.container;

  // Environments hold paths of the image's own Pythons, so each image has a cache to itself.
  const Path cache = request.cache.entry("runtime", "cache-" + short_hash(image));

  Command command{
      .argv = {engine, "run", "--rm", "--init", "--workdir", fs::current_path().string(),
               "--entrypoint", kProgramMount + "/apexbuild", "--mount",
               mount_option(stage_program(request.cache), kProgramMount, false),
               // The host's network, so that a proxy on localhost is still there.
               "--network", options.offline ? "none" : "host", "--security-opt", "label=disable"},
      .environment = request.network.environment(),
      .share_stderr = true};
  if (!is_root()) {
    const bool rootless_docker = contains(query({engine, "info"}).value_or(""), " rootless\n");
    if (contains(engine, "podman")) command.argv.emplace_back("--userns=keep-id");
    if (!rootless_docker) append(command.argv, {"--user", user_and_group()});
  }
  std::map<Path, bool> mounts{{fs::current_path(), false}};
  for (const auto& input : request.inputs)
    mounts.emplace(fs::absolute(input).lexically_normal(), false);
  if (!request.network.ca_bundle.empty()) mounts.emplace(request.network.ca_bundle, false);
  std::set<Path> outputs{cache, fs::weakly_canonical(fs::absolute(options.out))};
  if (!options.trace.empty())
    outputs.insert(fs::weakly_canonical(fs::absolute(options.trace)).parent_path());
  for (const auto& output : outputs) {
    fs::create_directories(output);
    mounts[output] = true;
  }
  mounts.erase("/");
  for (const auto& [path, writable] : mounts)
    append(command.argv, {"--mount", mount_option(path, path, writable)});

  for (const char* name : {"MAX_JOBS", "TORCH_CUDA_ARCH_LIST", "SOURCE_DATE_EPOCH", "NO_COLOR",
                           "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST"}) {
    if (!get_env(name).empty()) command.environment[name] = get_env(name);
  }
  pass_variables(command, "--env");
  append(command.argv, {"--env", "HOME=" + cache.string(), image});
  append(command.argv, request.arguments);
  command.argv.push_back("--cache-dir=" + cache.string());
  return command;
}

}  // namespace apexbuild
