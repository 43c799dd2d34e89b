#include "base/regex.h"
#include "plan/arguments.h"
#include "plan/rules.h"

namespace apexbuild {
namespace {

void add_cl_flag(const Subject& subject, const std::string& flag) {
  if (subject.is_link()) return;
  append_new(subject.command, subject.is(Language::Cuda) ? "-Xcompiler=" + flag : flag);
}

// torch names plain "cl", and Git for Windows puts a link.exe of its own on PATH.
void use_chosen_toolset(const Subject& subject, const CorrectionInputs& inputs) {
  const std::string& cl = inputs.facts.compiler.cxx;
  if (subject.is(Language::Cuda)) {
    take_option(subject.command, {"-ccbin", "--compiler-bindir"});
    append(subject.command, {"-ccbin", cl});
    append_new(subject.command, "--use-local-env");
  } else {
    subject.command[0] = subject.is_link() ? Path(cl).replace_filename("link.exe").string() : cl;
  }
}

void translate_gcc_flags(const Subject& subject, const CorrectionInputs& /*inputs*/) {
  if (subject.is(Language::Cuda)) return;
  static const Regex standard(R"(^-std=(?:c|gnu)(\+\+\d\d)$)");
  static const Regex library(R"(^-l(\w+)$)");
  for (auto& argument : subject.command) {
    argument = subject.is_link() ? library.replace_all(argument, R"(\1.lib)")
                                 : standard.replace_all(argument, R"(/std:c\1)");
  }
  take_flags(subject.command, "^-(O3|g|fPIC|Wno-.*|Wl,.*|pthread)$");
}

void allow_extended_alignment(const Subject& subject, const CorrectionInputs& /*inputs*/) {
  if (!subject.is_link() && subject.uses_cuda())
    append_new(subject.command, "-D_ENABLE_EXTENDED_ALIGNED_STORAGE");
}

// An import library that a module does not use adds nothing to it.
void link_cublas(const Subject& subject, const CorrectionInputs& /*inputs*/) {
  if (!subject.is_link() || !subject.uses_cuda()) return;
  for (const char* library : {"cublas.lib", "cublasLt.lib"}) append_new(subject.command, library);
}

void use_real_cuda_libraries(const Subject& subject, const CorrectionInputs& inputs) {
  if (subject.is_link() && subject.uses_cuda())
    append_new(subject.command, "/LIBPATH:" + inputs.facts.cuda.toolkit.library_folder);
}

void read_sources_as_utf8(const Subject& subject, const CorrectionInputs& /*inputs*/) {
  add_cl_flag(subject, "/utf-8");
}

void add_debug_data(const Subject& subject, const CorrectionInputs& inputs) {
  if (!inputs.debug) return;
  add_cl_flag(subject, "/Z7");
  if (subject.is_link()) append_new(subject.command, "/DEBUG");
}

void fix_link_time(const Subject& subject, const CorrectionInputs& /*inputs*/) {
  if (subject.is_link()) append_new(subject.command, "/Brepro");
}

}  // namespace

const std::vector<Rule>& msvc_rules() {
  static const std::vector<Rule> rules{
      {use_chosen_toolset,
       {"chosen-compiler", "every file is built by the toolset that was checked"}},
      {translate_gcc_flags,
       {"msvc-flags", "setup.py gives gcc's flags, which MSVC ignores with a warning"}},
      {allow_extended_alignment,
       {"aligned-storage", "MSVC's library gives 16-byte aligned storage only on request"}},
      {link_cublas, {"link-cublas", "on Windows a module cannot borrow cuBLAS from torch"}},
      {use_real_cuda_libraries,
       {"cuda-libraries", "conda keeps CUDA's libraries in another folder"}},
      {read_sources_as_utf8,
       {"utf8-sources", "cl would read the sources in the system's code page"}},
      {add_debug_data, {"debug-data", "--debug was given"}},
      {fix_link_time, {"fixed-link-time", "the linker would write the time into each module"}},
  };
  return rules;
}

}  // namespace apexbuild
