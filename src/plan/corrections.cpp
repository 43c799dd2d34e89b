#include "plan/corrections.h"

#include <fmt/chrono.h>

#include "base/regex.h"
#include "base/text.h"
#include "plan/arguments.h"
#include "plan/rules.h"

namespace apexbuild {
namespace {

void use_real_torch_folders(const Subject& subject, const CorrectionInputs& inputs) {
  static const Regex guessed(R"(/(?:site|dist)-packages/(torch|torch_npu)/(.*))");
  const auto& packages = inputs.facts.python.packages;
  const TorchFacts& torch = inputs.facts.torch;
  const Strings& real = subject.is_link() ? torch.library_folders : torch.include_folders;
  Strings present;
  edit_folders(subject.command, [&](const std::string&, const std::string& folder) {
    const Strings parts = guessed.groups(folder);
    const bool movable = !parts.empty() && packages.contains(parts[1]);
    return present.emplace_back(movable ? packages.at(parts[1]).folder + "/" + parts[2] : folder);
  });
  if (!subject.module.links("torch")) return;
  const char* option = !subject.is_link()                ? "-I"
                       : inputs.facts.compiler.is_msvc() ? "/LIBPATH:"
                                                         : "-L";
  for (const auto& folder : real) {
    if (!has(present, folder) && folder != "/usr/include")
      subject.command.push_back(option + folder);
  }
}

void supply_profiler_header(const Subject& subject, const CorrectionInputs& inputs) {
  if (subject.is_link() || !subject.uses_cuda() || inputs.facts.cuda.toolkit.has_profiler_header)
    return;
  append(subject.command, inputs.facts.compiler.is_msvc() ? Strings{"-I" + kStandInHeaders}
                                                          : Strings{"-isystem", kStandInHeaders});
}

void use_torch_standard(const Subject& subject, const CorrectionInputs& inputs) {
  if (subject.is_link() || subject.is(Language::C)) return;
  static const Regex standard(R"(^(?:--?std=|/std:)(?:c|gnu)\+\+(\d\d))");
  const int wanted = inputs.facts.torch.cxx_standard;
  const bool for_cl = inputs.facts.compiler.is_msvc() && !subject.is(Language::Cuda);
  const std::string flag = fmt::format("{}c++{}", for_cl ? "/std:" : "-std=", wanted);
  bool given = false;
  for (auto& argument : subject.command) {
    const std::string year = standard.capture(argument);
    if (!year.empty() && std::stoi(year) < wanted) argument = flag;
    given = given || !year.empty();
  }
  if (!given) subject.command.push_back(flag);
}

void use_asked_archs(const Subject& subject, const CorrectionInputs& inputs) {
  if (!subject.is(Language::Cuda)) return;
  Strings command = subject.command;
  Strings given = take_option(command, {"-gencode", "--generate-code", "-arch",
                                        "--gpu-architecture", "-code", "--gpu-code"});
  // A fixed list of its own tells the oldest GPU that the code is written for.
  int oldest = 0;
  for (const auto& number : Regex(R"((?:sm|compute)_(\d{2,3}))").capture_all(join(given, " "))) {
    oldest = oldest == 0 ? std::stoi(number) : std::min(oldest, std::stoi(number));
  }
  if (inputs.archs.empty() || inputs.archs.back().number < oldest) oldest = 0;
  Strings wanted;
  for (const auto& arch : inputs.archs) {
    if (arch.number < oldest) continue;
    if (arch.ptx) wanted.push_back(fmt::format("arch=compute_{0},code=compute_{0}", arch.code()));
    wanted.push_back(fmt::format("arch=compute_{0},code=sm_{0}", arch.code()));
  }
  if (std::ranges::is_permutation(given, wanted)) return;
  for (const auto& target : wanted) command.push_back("-gencode=" + target);
  subject.command = command;
}

void fix_dates(const Subject& subject, const CorrectionInputs& inputs) {
  for (auto& argument : subject.command) {
    if (!argument.starts_with("-D")) continue;
    for (const char* form : {"{:%y.%m.%d}", "{:%Y-%m-%d}", "{:%Y%m%d}"}) {
      argument =
          replace_all(argument, fmt::format(fmt::runtime(form), *std::localtime(&inputs.today)),
                      fmt::format(fmt::runtime(form), fmt::gmtime(inputs.time)));
    }
  }
}

void fix_nvcc_symbol_names(const Subject& subject, const CorrectionInputs& inputs) {
  if (!subject.is(Language::Cuda)) return;
  // nvcc passes these on through a shell, so the name is reduced to harmless characters.
  const std::string name =
      Regex(R"([^\w./-])").replace_all(subject.module.name + "/" + subject.compile->source, "_");
  append(subject.command,
         {"-Xcudafe=--orig_src_path_name=" + name, "-Xcicc=--orig_src_path_name=" + name});
  if (inputs.facts.cuda.toolkit.has_random_seed)
    subject.command.push_back("--frandom-seed=" + name);
}

const std::vector<Rule> kCommonRules{
    {use_real_torch_folders,
     {"torch-folders", "setup.py does not name the folders where torch really is"}},
    {supply_profiler_header, {"profiler-header", "the toolkit has no cuda_profiler_api.h"}},
    {use_torch_standard, {"cxx-standard", "torch's headers need its own C++ standard"}},
    {use_asked_archs, {"gpu-archs", "setup.py compiles for other GPUs than those asked for"}},
    {fix_dates, {"fixed-date", "today's date in a define would change the wheel every day"}},
    {fix_nvcc_symbol_names,
     {"fixed-symbol-names", "nvcc makes symbol names from the build's path and a random number"}},
};

}  // namespace

void correct(Plan& plan, const CorrectionInputs& inputs) {
  std::vector<Rule> rules = inputs.facts.compiler.is_msvc() ? msvc_rules() : gnu_rules();
  append(rules, kCommonRules);
  for (const auto& rule : rules) {
    bool fired = false;
    const auto apply = [&](const Subject& subject) {
      const Strings before = subject.command;
      rule.apply(subject, inputs);
      fired = fired || subject.command != before;
    };
    for (auto& module : plan.modules) {
      for (auto& compile : module.compiles) apply({compile.command, &compile, module});
      apply({module.link, nullptr, module});
    }
    if (fired) plan.corrections.push_back(rule.about);
  }
}

}  // namespace apexbuild
