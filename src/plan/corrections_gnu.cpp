#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "os/files.h"
#include "plan/arguments.h"
#include "plan/rules.h"

namespace apexbuild {
namespace {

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

void supply_python_config(const Subject& subject, const CorrectionInputs& inputs) {
  if (!subject.is_link() && !inputs.facts.compiler.sysroot_glibc.empty() &&
      !inputs.facts.python.config_folder.empty()) {
    append(subject.command, {"-isystem", kStandInHeaders});
  }
}

void supply_crypt_header(const Subject& subject, const CorrectionInputs& inputs) {
  if (subject.is_link() || Version(inputs.facts.python.version) >= Version("3.10")) return;
  if (contains(fs::weakly_canonical(inputs.facts.compiler.cxx).filename().string(), "-conda"))
    append(subject.command, {"-isystem", kStandInHeaders});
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

// Debian's Python names its own folder, which also holds this machine's libc.
void drop_host_library_folders(const Subject& subject, const CorrectionInputs& inputs) {
  if (!subject.is_link() || inputs.facts.compiler.sysroot_glibc.empty()) return;
  edit_folders(subject.command, [](const std::string& option, const std::string& folder) {
    return option == "-L" && path_exists(Path(folder) / "libc.so.6") ? "" : folder;
  });
}

void link_old_runtime(const Subject& subject, const CorrectionInputs& inputs) {
  if (!subject.is_link() || inputs.old_runtime.empty()) return;
  subject.command.insert(subject.command.begin() + 1,
                         {"-L" + inputs.old_runtime, "-Wl,--exclude-libs,libstdc++.a"});
}

}  // namespace

const std::vector<Rule>& gnu_rules() {
  static const std::vector<Rule> rules{
      {use_chosen_compiler,
       {"chosen-compiler", "every file is built by the compiler that was checked"}},
      {drop_conda_python_flags,
       {"no-conda-linker", "conda's Python asks for its own linker and sysroot"}},
      {drop_absent_torch_npu,
       {"no-torch-npu", "torch_npu is not installed, and the core modules use none of it"}},
      {use_real_cuda_folders,
       {"cuda-folders", "some CUDA headers or libraries are in conda's or pip's folders"}},
      {supply_python_config,
       {"python-config", "Debian keeps pyconfig.h in a system folder, which the sysroot hides"}},
      {supply_crypt_header,
       {"crypt-header", "an old Python.h includes crypt.h, which conda's compilers do not have"}},
      {use_torch_abi,
       {"torch-abi", "a module with another C++ ABI than torch's links, and then fails at import"}},
      {drop_build_machine_rpath,
       {"no-rpath",
        "an rpath names this machine's folders, or has no value and swallows the next flag"}},
      {drop_debug_data,
       {"no-debug-data", "debug data costs time and size, and --debug was not given"}},
      {keep_debug_data, {"debug-data", "--debug was given"}},
      {drop_host_library_folders,
       {"sysroot-libc", "the link would take this machine's libc, and not the sysroot's"}},
      {link_old_runtime,
       {"old-libstdcxx", "the module must load with the libstdc++ of an older system"}},
  };
  return rules;
}

}  // namespace apexbuild
