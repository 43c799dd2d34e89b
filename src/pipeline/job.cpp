#include "pipeline/job.h"

#include "base/hash.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "diagnose/checks.h"
#include "os/files.h"
#include "plan/record.h"

namespace apexbuild {
namespace {

// Compilers read these themselves.
const Strings kCompilerVariables{"CPATH",
                                 "C_INCLUDE_PATH",
                                 "CPLUS_INCLUDE_PATH",
                                 "GCC_EXEC_PREFIX",
                                 "COMPILER_PATH",
                                 "NVCC_PREPEND_FLAGS",
                                 "NVCC_APPEND_FLAGS",
                                 "CUDAFE_FLAGS",
                                 "PTXAS_FLAGS",
                                 "CL",
                                 "_CL_",
                                 "LINK",
                                 "_LINK_"};
// setuptools and torch turn these into flags, or the linker reads them.
const Strings kFlagVariables{"CFLAGS",     "CXXFLAGS",    "CPPFLAGS",     "LDFLAGS",
                             "LDSHARED",   "LDCXXSHARED", "LIBRARY_PATH", "PYTORCH_NVCC",
                             "CUDNN_HOME", "CUDNN_PATH",  "CUDA_INC_PATH"};

std::int64_t wheel_time(const PreparedSource& source) {
  const std::string variable = get_env("SOURCE_DATE_EPOCH");
  if (variable.empty()) return source.time;
  if (!Regex(R"(^\d{1,10}$)").found_in(variable)) {
    fail(Exit::Usage, "bad-flag", fmt::format(R"(SOURCE_DATE_EPOCH cannot be "{}".)", variable),
         "Give seconds since 1970, or unset it.");
  }
  return std::stoll(variable);
}

std::string hash_header_names(const Tree& files) {
  static const Regex header(R"((^|/)[a-z_]+$|\.(h|hh|hpp|cuh|inc|inl)$)");
  std::string names;
  for (const auto& [name, file] : files) names += header.found_in(name) ? name + "\n" : "";
  return short_hash(names);
}

bool is_compiled_or_named(const std::string& name, const Tree& files, const Plan& plan) {
  const std::string own_name = Path(name).filename().string();
  for (const auto& module : plan.modules) {
    for (const auto& compile : module.compiles) {
      if (compile.source.ends_with(own_name)) return true;
    }
  }
  return std::ranges::any_of(files, [&](auto& other) {
    return !other.first.ends_with(".py") && contains(other.second.content, own_name);
  });
}

// apex prints the date in one file that it never builds, which must not cost every commit a whole
// rebuild.
bool may_compile_the_date(const Tree& files, const Plan& plan) {
  static const Regex date_macro("__(DATE|TIME|TIMESTAMP)__");
  static const Regex compiled_alone(R"(\.(c|cc|cpp|cxx|cu)$)");
  return std::ranges::any_of(files, [&](auto& entry) {
    return date_macro.found_in(entry.second.content) &&
           (!compiled_alone.found_in(entry.first) ||
            is_compiled_or_named(entry.first, files, plan));
  });
}

void choose_ext(Job& job, const SourceRequest& request) {
  const Recipe& recipe = job.session.recipe;
  Strings wanted = job.session.options.ext;
  if (job.all_ext()) {
    std::erase(wanted, "all");
    const auto setup = job.source.files.find("setup.py");
    for (const auto& name :
         options_in(setup == job.source.files.end() ? "" : setup->second.content)) {
      if (recipe.options.contains(name)) append_new(wanted, name);
    }
  }
  std::ranges::sort(wanted);
  for (const auto& name : wanted) {
    const std::string obstacle =
        recipe.options.contains(name) && kWindows ? recipe.options.at(name).not_on_windows : "";
    if (!obstacle.empty()) {
      if (!job.all_ext())
        throw Error(
            Exit::Environment,
            {linux_route(Severity::Error,
                         fmt::format("--ext={} cannot be built on Windows: {}.", name, obstacle))});
      job.left_out[name] = obstacle;
      continue;
    }
    try {
      if (recipe.options.contains(name))
        add_submodules(job.source, recipe.options.at(name).submodules, request);
      append_new(job.ext, name);
    } catch (const Error& error) {
      if (!job.all_ext() || error.exit != Exit::Source) throw;
      job.left_out[name] = fmt::format("it needs a submodule: {}", error.what());
    }
  }
}

}  // namespace

Job prepare_job(Session& session, Provisioner& provisioner, Survey survey) {
  survey_toolchain(session, provisioner, survey);
  session.report(survey.findings, Exit::Environment);
  const Facts& facts = survey.facts;
  log::info(
      fmt::format("Python {} ({}), torch {}, {} {}{}", facts.python.version, facts.python.command,
                  facts.torch.version, facts.compiler.family, facts.compiler.version,
                  survey.archs.empty() ? ""
                                       : fmt::format(", CUDA {} for {}", facts.cuda.toolkit.version,
                                                     format_gpu_archs(survey.archs))));

  session.timeline.stage("source");
  const Options& options = session.options;
  const SourceRequest request = session.source_request(facts.torch.version);
  PreparedSource source = prepare_source(
      request, choose_source(session.recipe, options, facts.torch.version, facts.python.version));
  session.report(
      check_source(source.files, session.recipe, facts.torch.version, facts.python.version),
      Exit::Environment);

  const Path root = session.cache.entry(
      "work", short_hash(join(
                  {session.recipe.name, facts.python.command, facts.torch.folder, options.platform},
                  "\n")));
  Job job{session, std::move(survey), std::move(source)};
  job.header_names = hash_header_names(job.source.files);
  job.time = wheel_time(job.source);
  job.workspace = {root};
  choose_ext(job, request);
  return job;
}

std::string object_salt(const Job& job, const Plan& plan) {
  const Facts& facts = job.survey.facts;
  std::string salt = facts.compiler.identity + facts.cuda.toolkit.banner + job.header_names;
  for (const auto& name : kCompilerVariables) salt += "\n" + get_env(name);
  if (may_compile_the_date(job.source.files, plan)) salt += std::to_string(job.time);
  return short_hash(salt);
}

Inputs inputs_of(const Job& job) {
  const Options& options = job.session.options;
  const Recipe& recipe = job.session.recipe;
  const Facts& facts = job.survey.facts;
  std::string recipe_text = recipe.text;
  for (const auto& [name, text] : recipe.files) recipe_text += text;
  Inputs inputs{
      {"apexbuild", APEXBUILD_VERSION " " + short_hash(file_stamp(own_executable()))},
      {"the recipe", recipe.name + " " + short_hash(recipe_text)},
      {"the source's files", tree_digest(job.source.files).substr(0, 16)},
      {"the source's history", short_hash(job.source.marked().at(kSourceMarker).content)},
      {"the wheel's date", std::to_string(job.time)},
      {"--ext", join(job.ext, ",") + (job.all_ext() ? " (all)" : "")},
      {"--only", join(options.only, ",")},
      {"--platform", options.platform},
      {"--debug", options.debug ? "on" : "off"},
      {"lean headers", options.no_lean ? "off" : "on"},
      {"--launcher", options.launcher},
      {"the GPU architectures", format_gpu_archs(job.survey.archs)},
      {"Python", facts.python.version + " " + facts.python.command},
      {"torch", fmt::format("{} {} {}", facts.torch.version,
                            facts.torch.cxx11_abi ? "new-ABI" : "old-ABI", facts.torch.folder)},
      {"the compiler", fmt::format("{} {} {}", facts.compiler.cxx, facts.compiler.version,
                                   facts.compiler.identity)},
      {"the CUDA toolkit",
       fmt::format("{} {} {}", facts.cuda.toolkit.home, facts.cuda.toolkit.version,
                   short_hash(facts.cuda.toolkit.banner))},
      {"the GPUs to check on", std::to_string(facts.cuda.gpus.size())},
  };
  for (const char* name : {"setuptools", "torch_npu"}) {
    if (facts.python.packages.contains(name)) inputs[name] = facts.python.packages.at(name).version;
  }
  for (const auto* names : {&kCompilerVariables, &kFlagVariables}) {
    for (const auto& name : *names) {
      if (!get_env(name).empty()) inputs[name] = get_env(name);
    }
  }
  return inputs;
}

}  // namespace apexbuild
