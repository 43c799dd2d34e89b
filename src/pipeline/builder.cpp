#include "pipeline/builder.h"

#include "base/embedded.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "compile/launcher.h"
#include "os/files.h"
#include "plan/corrections.h"
#include "plan/record.h"
#include "probe/compiler.h"
#include "probe/cuda.h"
#include "wheel/old_runtime.h"
#include "wheel/pack.h"

namespace apexbuild {
namespace {

bool has_kernels(const Plan& plan) {
  return std::ranges::any_of(plan.modules, [](auto& module) { return module.links("cudart"); });
}

void supply_headers(const Path& folder, const PythonFacts& python) {
  for (const std::string name : {"crypt.h", "cuda_profiler_api.h"})
    write_if_changed(folder / name, embedded("patches/" + name));
  const Path config = python.config_folder;
  if (!config.empty())
    replace_symlink(folder / config.parent_path().filename() / config.filename(), config);
}

std::string ref_label(const SourceHistory& history) {
  const Ingredient& upstream = history.upstream;
  if (upstream.commit.empty()) return "local";
  const std::string commit = "g" + upstream.commit.substr(0, 7);
  const bool named =
      !upstream.ref.empty() && !upstream.commit.starts_with(upstream.ref) && upstream.ref != "HEAD";
  // A branch moves, so its name alone does not tell two wheels apart.
  const bool release = Regex(R"(^v?\d+(\.\d+)+$)").found_in(upstream.ref);
  return !named ? commit : release ? upstream.ref : upstream.ref + "." + commit;
}

std::string local_version(const Recipe& recipe, const Provenance& provenance) {
  std::string label = recipe.local_version.empty() ? "{accelerator}.{torch}" : recipe.local_version;
  label = replace_all(label, "{accelerator}", provenance.accelerator);
  label = replace_all(label, "{torch}", "torch" + series_of(provenance.torch));
  return replace_all(label, "{ref}", ref_label(provenance.source));
}

}  // namespace

std::string accelerator_label(const Recipe& recipe, const TorchFacts& torch, bool has_kernels) {
  return recipe.accelerator == Accelerator::Ascend ? "ascend"
                                                   : cuda_label(has_kernels ? torch.cuda : "");
}

Builder::Builder(Job& job, bool lean)
    : job_(job),
      facts_(job.survey.facts),
      options_(job.session.options),
      lean_(lean),
      lock_(job.workspace.root),
      history_(job.session.cache.entry(
          "facts", "history-" + short_hash(job.session.recipe.name) + ".json")) {
  Session& session = job.session;
  session.timeline.stage("record");
  sync_tree(job.source.files, job.workspace.tree());
  const auto recorder =
      job.survey.recorder ? std::move(job.survey.recorder) : start_recorder(facts_.python);
  plan_ = record(*recorder, {facts_, job.workspace.tree(), job.workspace.staging(),
                             session.recipe.setup_args, job.ext, job.all_ext(), job.survey.archs,
                             session.recipe.nvcc_stand_in, job.survey.extra_path});
  job.left_out.merge(plan_.idle_options);

  session.timeline.stage("plan");
  select_modules();
  salt_ = object_salt(job, plan_);
  append(plan_.metadata.requirements, session.recipe.run_requires);
  CorrectionInputs inputs{
      facts_,   job.survey.archs,   options_.debug,
      job.time, std::time(nullptr), supplementary_cuda_folders(facts_.cuda.toolkit, facts_.torch)};
  if (!facts_.compiler.sysroot_glibc.empty()) {
    const std::string asked =
        options_.platform.empty() ? "" : parse_platform(options_.platform).glibc;
    inputs.old_runtime = make_old_runtime(facts_.compiler,
                                          {asked.empty() ? facts_.compiler.sysroot_glibc : asked,
                                           facts_.python.machine},
                                          session.cache)
                             .string();
  }
  correct(plan_, inputs);
  supply_headers(job.workspace.tree() / kStandInHeaders, facts_.python);
  // distcc and sccache send preprocessed text, which a precompiled header cannot speed up.
  graph_ = make_graph(plan_, {facts_, job.workspace, history_, lean_, options_.launcher.empty(),
                              session.recipe.slow_files, session.cache.entry("facts", "not-lean"),
                              facts_.host.cores});
  environment_ = add_launchers(graph_, options_, facts_, session.cache, salt_);
  environment_.merge(environment_of(facts_.compiler));
  // setup.py writes the compilers' flags, so they too run its code. sccache needs its own keys.
  if (options_.launcher.empty()) environment_.merge(without_secrets());
  environment_["SOURCE_DATE_EPOCH"] = std::to_string(job.time);
  environment_["LD_RUN_PATH"] = std::nullopt;
}

void Builder::select_modules() {
  Strings names;
  for (const auto& module : plan_.modules) names.push_back(module.name);
  if (names.empty()) {
    fail(Exit::Build, "extensions-not-built",
         "setup.py declares no compiled module, so the wheel would hold only Python.",
         "Check the recipe's setup_args, and what setup.py printed in the log.");
  }
  if (has(job_.session.recipe.setup_args, "--cuda_ext") && !has_kernels(plan_)) {
    fail(Exit::Build, "module-dropped",
         "setup.py accepts --cuda_ext but adds no CUDA module for it.",
         "The log has what it printed.");
  }
  for (const auto& name : options_.only) {
    if (has(names, name)) continue;
    fail(Exit::Usage, "unknown-module",
         fmt::format("--only: setup.py builds no module {}.{}", name, did_you_mean(name, names)),
         fmt::format("It builds {}. Others need their option in --ext.", join(names, ", ")));
  }
  if (!options_.only.empty())
    std::erase_if(plan_.modules, [&](auto& module) { return !has(options_.only, module.name); });
}

int Builder::jobs() const {
  if (options_.jobs > 0) return options_.jobs;
  if (const int variable = Version(get_env("MAX_JOBS"))[0]; variable > 0) return variable;
  std::vector<std::uint64_t> memory;
  for (const auto& step : graph_.steps) memory.push_back(history_.memory(step));
  return fit_jobs(memory, facts_.host.cores, facts_.host.memory);
}

CompileRequest Builder::compile_request() const {
  CompileRequest request{graph_, job_.workspace, facts_.ninja.path, environment_, salt_, jobs()};
  for (const auto& module : plan_.modules) {
    if (job_.all_ext() && !module.option.empty() && !has(options_.ext, module.option))
      request.optional_modules.push_back(module.name);
  }
  return request;
}

void Builder::leave_out(const StringMap& modules) {
  std::erase_if(plan_.modules, [&](auto& module) { return modules.contains(module.name); });
  for (const auto& [name, reason] : modules) job_.left_out[name] = reason;
}

CompileReport Builder::compile() {
  job_.session.timeline.stage("compile");
  CompileReport report = run_graph(compile_request(), history_, job_.session.timeline);
  leave_out(report.failed_modules);
  for (const auto& folder : facts_.torch.library_folders) {
    for (const auto& library : list_folder(folder, "^(lib)?(c10|torch)"))
      report.stamps[library.string()] = file_stamp(library);
  }
  return report;
}

Provenance Builder::provenance() const {
  const Recipe& recipe = job_.session.recipe;
  Provenance made{.apexbuild = APEXBUILD_VERSION,
                  .recipe = recipe.name,
                  .source = job_.source.history,
                  .setup_args = recipe.setup_args,
                  .ext = options_.ext,
                  .only = options_.only,
                  .debug = options_.debug,
                  .lean = lean_,
                  .python_tag = facts_.python.tag,
                  .torch = facts_.torch.version,
                  .torch_cuda = facts_.torch.cuda,
                  .cxx11_abi = facts_.torch.cxx11_abi,
                  .accelerator = accelerator_label(recipe, facts_.torch, has_kernels(plan_)),
                  .tools = {{facts_.compiler.family, facts_.compiler.version},
                            {"python", facts_.python.version}}};
  std::ranges::sort(made.ext);
  std::ranges::sort(made.only);
  if (has_kernels(plan_)) {
    made.cuda_archs = split(format_gpu_archs(job_.survey.archs), ";");
    made.tools["nvcc"] = facts_.cuda.toolkit.version;
  }
  for (const auto& module : plan_.modules) made.modules.push_back(module.name);
  // The reasons can name this machine's folders, so they stay out of the wheel.
  for (const auto& [name, reason] : job_.left_out) made.left_out.push_back(name);
  for (const auto& [name, source] : recipe.checks)
    made.checks.push_back(name.starts_with(kBuiltin) ? name : Path(name).filename().string());
  return made;
}

Path Builder::pack(const Provenance& provenance, const Runtime& runtime, const Path& folder) const {
  PackRequest request{plan_,
                      {},
                      licence_files(job_.source.files),
                      provenance,
                      local_version(job_.session.recipe, provenance),
                      for_windows(options_) ? kWindowsTag : options_.platform,
                      facts_.python.machine,
                      runtime,
                      job_.time};
  for (const auto& module : plan_.modules)
    request.binaries[module.file] = {read_file(job_.workspace.module_file(module.file)),
                                     File::Kind::Executable};
  for (const auto& [name, text] : job_.source.patch_set_licences) request.licences[name] = {text};
  return pack_wheel(request, folder);
}

VerifiedWheel Builder::finish(const Path& folder) {
  Session& session = job_.session;
  session.timeline.stage("pack");
  const Runtime runtime = find_runtime(facts_.compiler.cxx, facts_.torch.library_folders);
  const Provenance made = provenance();
  const Path wheel = pack(made, runtime, folder);

  session.timeline.stage("verify");
  log::info("Verifying " + wheel.filename().string());
  const AuditedWheel audited = audit_wheel(wheel, runtime);
  const auto loader = job_.survey.loader ? std::move(job_.survey.loader) : start_loader(facts_);
  const auto checks =
      load_wheel(*loader, {audited, facts_, session.recipe.checks, job_.survey.extra_path});
  StringMap unloadable;
  for (const auto& name : compile_request().optional_modules) {
    const auto check = std::ranges::find(checks, "load " + name, &CheckResult::name);
    if (check != checks.end() && check->status == "failed")
      unloadable[name] = "it does not load: " + last_lines(check->detail, 1);
  }
  if (!unloadable.empty()) {
    leave_out(unloadable);
    return finish(folder);
  }
  require_passed(checks);
  return {wheel, sha256_hex(read_file(wheel)), made.modules, checks, job_.left_out, made.variant()};
}

}  // namespace apexbuild
