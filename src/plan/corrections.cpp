#include "plan/corrections.h"

#include <fmt/chrono.h>

#include "base/regex.h"
#include "base/text.h"
#include "os/files.h"
#include "plan/arguments.h"

namespace apexbuild {
namespace {

// One command as a correction sees it. A link has no `compile`.
struct Subject {
  Strings& command;
  const Compile* compile;
  const Module& module;

  [[nodiscard]] bool is(Language language) const {
    return compile != nullptr && compile->language == language;
  }
  [[nodiscard]] bool is_link() const { return compile == nullptr; }
  [[nodiscard]] bool uses_cuda() const { return has(module.link, "-lcudart"); }
};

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
  if (!has(subject.module.link, "-ltorch")) return;
  for (const auto& folder : real) {
    if (!has(present, folder) && folder != "/usr/include")
      subject.command.push_back((subject.is_link() ? "-L" : "-I") + folder);
  }
}

void drop_absent_torch_npu(const Subject& subject, const CorrectionInputs& inputs) {
  if (!inputs.facts.python.packages.contains("torch_npu"))
    take_flags(subject.command, "^-ltorch_npu$");
}

void use_real_cuda_folders(const Subject& subject, const CorrectionInputs& inputs) {
  if (!subject.uses_cuda()) return;
  const CudaToolkit& toolkit = inputs.facts.cuda.toolkit;
  if (subject.is_link()) {
    append_new(subject.command, "-L" + toolkit.library_folder);
    // pip's packages have libnccl.so.2, and no libnccl.so for -lnccl to find.
    for (const auto& folder : inputs.pip_cuda_folders) {
      for (const auto& library : list_folder(folder + "/lib", R"(^lib\w+\.so\.\d+$)")) {
        const auto flag = std::ranges::find(
            subject.command, "-l" + Regex(R"(^lib(\w+))").capture(library.filename().string()));
        if (flag == subject.command.end() || *flag == "-lcudart") continue;
        *flag = "-l:" + library.filename().string();
        append_new(subject.command, "-L" + folder + "/lib");
      }
    }
    return;
  }
  if (toolkit.include_folder != "/usr/include")
    append_new(subject.command, "-I" + toolkit.include_folder);
  for (const auto& folder : inputs.pip_cuda_folders)
    append(subject.command, {"-isystem", folder + "/include"});
}

void supply_profiler_header(const Subject& subject, const CorrectionInputs& inputs) {
  if (subject.is_link() || !subject.uses_cuda() || inputs.facts.cuda.toolkit.has_profiler_header)
    return;
  append(subject.command, {"-isystem", kStandInHeaders});
}

void supply_python_config(const Subject& subject, const CorrectionInputs& inputs) {
  if (!subject.is_link() && !inputs.facts.compiler.sysroot_glibc.empty() &&
      !inputs.facts.python.config_folder.empty()) {
    append(subject.command, {"-isystem", kStandInHeaders});
  }
}

void use_torch_abi(const Subject& subject, const CorrectionInputs& inputs) {
  if (subject.is_link() || subject.is(Language::C)) return;
  for (const auto& define : inputs.facts.torch.abi_defines) {
    const std::string name = define.substr(0, define.find('=') + 1);
    const auto given =
        std::ranges::find_if(subject.command, [&](auto& each) { return each.starts_with(name); });
    if (given != subject.command.end()) {
      *given = define;
    } else if (define != "-D_GLIBCXX_USE_CXX11_ABI=1") {  // That is every compiler's default.
      subject.command.push_back(define);
    }
  }
}

void use_torch_standard(const Subject& subject, const CorrectionInputs& inputs) {
  if (subject.is_link() || subject.is(Language::C)) return;
  static const Regex standard(R"(^--?std=(?:c|gnu)\+\+(\d\d))");
  const int wanted = inputs.facts.torch.cxx_standard;
  const std::string flag = fmt::format("-std=c++{}", wanted);
  bool given = false;
  for (auto& argument : subject.command) {
    const std::string year = standard.capture(argument);
    if (!year.empty() && std::stoi(year) < wanted) argument = flag;
    given = given || !year.empty();
  }
  if (!given) subject.command.push_back(flag);
}

// Neither the first word nor the interpreter's own build flags are sure to name the chosen
// compiler.
void use_chosen_compiler(const Subject& subject, const CorrectionInputs& inputs) {
  const CompilerFacts& compiler = inputs.facts.compiler;
  Strings& command = subject.command;
  if (subject.is(Language::Cuda)) {
    Strings without = command;
    if (take_option(without, {"-ccbin", "--compiler-bindir"}) == Strings{compiler.cc}) return;
    command = without;
    append(command, {"-ccbin", compiler.cc});
    return;
  }
  if (command[0] != compiler.cc || subject.is_link())
    command[0] = subject.is(Language::C) ? compiler.cc : compiler.cxx;
  command.insert(command.begin() + 1, compiler.flags.begin(), compiler.flags.end());
}

void drop_conda_python_flags(const Subject& subject, const CorrectionInputs& /*inputs*/) {
  Strings& command = subject.command;
  for (auto at = command.begin(); at != command.end();) {
    const bool old_linker =
        *at == "-B" && at + 1 != command.end() && at[1].ends_with("compiler_compat");
    at = old_linker ? command.erase(at, at + 2) : at + 1;
  }
  take_flags(command, "^-Wl,--sysroot=/$");
}

void drop_build_machine_rpath(const Subject& subject, const CorrectionInputs& /*inputs*/) {
  static const Regex option("^(--?rpath(?:-link)?|-R)=?(.*)");
  Strings kept;
  std::string waiting;  // An rpath option whose folder is the linker's next word.
  for (const auto& argument : subject.command) {
    if (!argument.starts_with("-Wl,")) {
      waiting.clear();
      kept.push_back(argument);
      continue;
    }
    Strings words;
    for (const auto& word : split(argument.substr(4), ",")) {
      const Strings parts = option.groups(word);
      if (!waiting.empty() && !word.starts_with('-')) {
        if (word.starts_with("$ORIGIN")) append(words, {waiting, word});
      } else if (parts.empty() || parts[2].starts_with("$ORIGIN")) {
        words.push_back(word);
      }
      waiting = !parts.empty() && parts[2].empty() ? word : "";
    }
    if (!words.empty()) kept.push_back("-Wl," + join(words, ","));
  }
  subject.command = kept;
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

void drop_debug_data(const Subject& subject, const CorrectionInputs& inputs) {
  if (inputs.debug) return;
  take_flags(subject.command, "^(-g[0-3]?|-ggdb[0-3]?|-lineinfo|--generate-line-info)$");
  if (subject.is_link()) append_new(subject.command, "-s");
}

void keep_debug_data(const Subject& subject, const CorrectionInputs& inputs) {
  if (!inputs.debug) return;
  take_flags(subject.command, "^-s$");
  append_new(subject.command, "-g");
}

void fix_dates(const Subject& subject, const CorrectionInputs& inputs) {
  for (auto& argument : subject.command) {
    if (!argument.starts_with("-D")) continue;
    for (const char* form : {"{:%y.%m.%d}", "{:%Y-%m-%d}", "{:%Y%m%d}"}) {
      argument =
          replace_all(argument, fmt::format(fmt::runtime(form), fmt::localtime(inputs.today)),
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

void link_old_runtime(const Subject& subject, const CorrectionInputs& inputs) {
  if (!subject.is_link() || inputs.old_runtime.empty()) return;
  subject.command.insert(subject.command.begin() + 1,
                         {"-L" + inputs.old_runtime, "-Wl,--exclude-libs,libstdc++.a"});
}

struct Rule {
  void (*apply)(const Subject&, const CorrectionInputs&);
  Correction about;
};

const std::vector<Rule> kCorrections{
    {use_chosen_compiler,
     {"chosen-compiler", "every file is built by the compiler that was checked"}},
    {drop_conda_python_flags,
     {"no-conda-linker", "conda's Python asks for its own linker and sysroot"}},
    {use_real_torch_folders,
     {"torch-folders", "setup.py does not name the folders where torch really is"}},
    {drop_absent_torch_npu,
     {"no-torch-npu", "torch_npu is not installed, and the core modules use none of it"}},
    {use_real_cuda_folders,
     {"cuda-folders", "some CUDA headers or libraries are in conda's or pip's folders"}},
    {supply_profiler_header, {"profiler-header", "the toolkit has no cuda_profiler_api.h"}},
    {supply_python_config,
     {"python-config", "Debian keeps pyconfig.h in a system folder, which the sysroot hides"}},
    {use_torch_abi,
     {"torch-abi", "a module with another C++ ABI than torch's links, and then fails at import"}},
    {use_torch_standard, {"cxx-standard", "torch's headers need its own C++ standard"}},
    {drop_build_machine_rpath,
     {"no-rpath",
      "an rpath names this machine's folders, or has no value and swallows the next flag"}},
    {use_asked_archs, {"gpu-archs", "setup.py compiles for other GPUs than those asked for"}},
    {drop_debug_data,
     {"no-debug-data", "debug data costs time and size, and --debug was not given"}},
    {keep_debug_data, {"debug-data", "--debug was given"}},
    {fix_dates, {"fixed-date", "today's date in a define would change the wheel every day"}},
    {fix_nvcc_symbol_names,
     {"fixed-symbol-names", "nvcc makes symbol names from the build's path and a random number"}},
    {link_old_runtime,
     {"old-libstdcxx", "the module must load with the libstdc++ of an older system"}},
};

}  // namespace

void correct(Plan& plan, const CorrectionInputs& inputs) {
  for (const auto& rule : kCorrections) {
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
