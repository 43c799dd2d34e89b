#include "pipeline/survey.h"

#include "base/text.h"
#include "base/version.h"
#include "diagnose/checks.h"
#include "plan/record.h"
#include "probe/ascend.h"
#include "probe/compiler.h"
#include "probe/cuda.h"
#include "probe/host.h"
#include "probe/python.h"
#include "toolchain/compilers.h"
#include "toolchain/python_environment.h"
#include "wheel/verify.h"

namespace apexbuild {
namespace {

// Those of torch's own targets, or else nvcc's, that nvcc can compile for.
std::string default_archs(const Facts& facts) {
  const std::vector<int>& known = facts.cuda.toolkit.archs;
  Strings names;
  for (const auto& gpu : facts.cuda.gpus) {
    // A GPU newer than nvcc runs the PTX of nvcc's newest.
    names.push_back(!known.empty() && gpu.arch > known.back()
                        ? GpuArch{known.back(), "", true}.name()
                        : GpuArch{gpu.arch}.name());
  }
  if (!names.empty()) return join(names, ",");
  const std::string offered =
      facts.torch.gpu_archs.empty() ? "8.0" : join(facts.torch.gpu_archs, ",");
  for (const auto& arch : parse_gpu_archs(offered, "torch", Exit::Environment)) {
    if (known.empty() || has(known, arch.number)) names.push_back(arch.name());
  }
  return names.empty() ? GpuArch{known.back()}.name() : join(names, ",");
}

GpuArchs choose_archs(const Options& options, const Facts& facts, Findings& findings) {
  if (!options.cuda_arch.empty())
    return parse_gpu_archs(options.cuda_arch, "--cuda-arch", Exit::Usage);
  const std::string variable = trim(get_env("TORCH_CUDA_ARCH_LIST"));
  try {
    if (!variable.empty() && variable != "native")
      return parse_gpu_archs(variable, "TORCH_CUDA_ARCH_LIST", Exit::Environment);
  } catch (const Error& error) {
    append(findings, error.findings);
  }
  return parse_gpu_archs(default_archs(facts), "the default list", Exit::Environment);
}

// The tiny compile takes as long as importing torch, so it runs beside that, on the toolkit and
// compiler that will most likely be chosen. The cache keeps its answer.
void try_likely_toolkit(const PythonFacts& python, const Cache& cache) {
  const CudaToolkit toolkit = probe_cuda(python, {}, cache).toolkit;
  const CompilerFacts compiler = choose_compiler({}, toolkit, cache);
  if (!toolkit.home.empty() && !compiler.cxx.empty()) try_toolkit(toolkit, compiler, cache);
}

// So that a dry run reports every problem, and not just the first.
void collecting(Survey& survey, const Provisioner& provisioner, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    if (!provisioner.dry_run || error.exit != Exit::Environment) throw;
    append(survey.findings, error.findings);
  }
}

void obtain_build_tools(const Session& session, Provisioner& provisioner, Survey& survey) {
  Facts& facts = survey.facts;
  // ccache finds cl's headers by an English phrase, and in other languages would give stale
  // objects.
  if (!kWindows) facts.ccache = probe_tool({"ccache"});
  facts.ninja = probe_tool({"ninja", script_in(facts.python.prefix, "ninja")});
  if (facts.torch.version.empty()) return;
  if (Version(facts.ninja.version) < Version(kOldestNinja)) {
    if (const auto folder = provisioner.venv(facts.python.command, {"ninja"}))
      facts.ninja = probe_tool({script_in(*folder, "ninja")});
  }
  StringMap packages{{"setuptools", "setuptools"}};
  for (const auto& name : session.recipe.build_requires) packages[name] = name;
  for (const auto& [option, needs] : session.recipe.options) {
    if (!has(session.options.ext, option) && !has(session.options.ext, "all")) continue;
    for (const auto& name : needs.packages) {
      packages[name] = name == "torch_npu"
                           ? fmt::format("torch_npu=={}.*", series_of(facts.torch.version))
                           : name;
    }
  }
  survey.extra_path = supplement_python(provisioner, facts.python, packages);
}

// What a managed toolchain will mend is no error; where none may be installed, say why.
void account_for_provisioning(Findings& findings, const Provisioner& provisioner,
                              bool wanted_compilers) {
  const Strings mendable{"nvcc-not-found",     "cuda-torch-mismatch", "cuda-headers-missing",
                         "compiler-not-found", "gcc-too-old",         "gcc-too-new"};
  const std::string planned = join(provisioner.planned, "; ");
  for (auto& finding : findings) {
    if (finding.severity != Severity::Error) continue;
    const bool cuda = finding.id.starts_with("cuda") || finding.id.starts_with("nvcc");
    const bool mended = has(mendable, finding.id)
                            ? contains(planned, cuda ? "cuda-nvcc" : "gxx_")
                            : finding.id == "ninja-missing" && contains(planned, "with pip");
    if (mended) {
      finding.severity = Severity::Warning;
      finding.fix =
          "The build installs what it needs into its cache. To mend the machine itself: " +
          finding.fix;
    } else if (wanted_compilers && has(mendable, finding.id)) {
      finding.fix += "\n" + provisioner.conda_obstacle();
    }
  }
  if (!planned.empty())
    findings.push_back({"will-provision", Severity::Info,
                        "The build will install into its cache: " + planned + ".",
                        "To forbid that, pass --no-provision."});
}

void require_possible_here(const Session& session) {
  if (kWindows &&
      (!for_windows(session.options) || session.recipe.accelerator == Accelerator::Ascend)) {
    throw Error(Exit::Environment,
                {linux_route(Severity::Error,
                             "A wheel for Linux or for Ascend cannot be built on Windows.")});
  }
  if (!kWindows && for_windows(session.options)) {
    fail(Exit::Environment, "windows-needed",
         "A win_amd64 wheel needs MSVC, which runs only on Windows.", "Run apexbuild.exe there.");
  }
}

}  // namespace

Survey survey_python(const Session& session, Provisioner& provisioner, bool will_verify) {
  require_possible_here(session);
  Survey survey;
  Facts& facts = survey.facts;
  facts.host = probe_host(session.cache.root());
  collecting(survey, provisioner,
             [&] { facts.python = obtain_python(provisioner, session.recipe); });
  const Accelerator accelerator = session.recipe.accelerator;
  std::future<void> ahead;
  facts.torch = probe_torch(facts.python, session.cache, [&] {
    if (accelerator == Accelerator::Cuda)
      ahead = std::async(std::launch::async, try_likely_toolkit, facts.python,
                         std::cref(session.cache));
    if (will_verify) survey.loader = start_loader(facts, accelerator);
    if (!provisioner.dry_run && session.options.prebuilt.empty())
      survey.recorder = start_recorder(facts.python);
    return survey.recorder.get();
  });
  if (accelerator == Accelerator::Cuda ||
      (accelerator == Accelerator::Any && !facts.torch.cuda.empty())) {
    facts.cuda = probe_cuda(facts.python, facts.torch, session.cache);
  }
  return survey;
}

void survey_toolchain(const Session& session, Provisioner& provisioner, Survey& survey) {
  Facts& facts = survey.facts;
  Findings& findings = survey.findings;
  const bool needs_cuda = session.recipe.accelerator == Accelerator::Cuda;
  // A recipe that does not ask for CUDA is offered a toolkit only if one fits.
  if (!needs_cuda && Version(facts.cuda.toolkit.version)[0] != Version(facts.torch.cuda)[0])
    facts.cuda.toolkit = {};
  collecting(survey, provisioner, [&] { obtain_build_tools(session, provisioner, survey); });
  const bool wanted_compilers = obtain_compilers(provisioner, facts, needs_cuda);
  if (!facts.compiler.cxx.empty() && (!facts.compiler.is_msvc() || facts.compiler.has_sdk)) {
    facts.compiler.error = try_compiler(facts.compiler, facts.torch, session.cache);
    if (needs_cuda && !facts.cuda.toolkit.home.empty())
      facts.cuda.toolkit.error = try_toolkit(facts.cuda.toolkit, facts.compiler, session.cache);
  }
  if (needs_cuda || !facts.cuda.toolkit.home.empty())
    survey.archs = choose_archs(session.options, facts, findings);

  append(findings, check_python(facts));
  append(findings, check_compiler(facts));
  if (needs_cuda) append(findings, check_cuda(facts, survey.archs));
  append(findings, check_host(facts));
  if (session.recipe.accelerator == Accelerator::Ascend) {
    facts.ascend = probe_ascend();
    append(findings, check_ascend(facts));
  }
  append(findings, check_proxy(session.network, facts.python));
  account_for_provisioning(findings, provisioner, wanted_compilers);
  if (facts.host.windows && has_error(findings))
    findings.push_back(
        linux_route(Severity::Info, "If this machine cannot be mended, there is another way."));
  sort_by_importance(findings);
}

}  // namespace apexbuild
