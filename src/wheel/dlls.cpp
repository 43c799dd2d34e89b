#include "wheel/dlls.h"

#include <set>

#include "base/regex.h"
#include "base/text.h"
#include "os/files.h"
#include "wheel/name.h"
#include "wheel/pe.h"

namespace apexbuild {
namespace {

// Each Python brings the Visual C++ runtime, but not its debug forms or MinGW's.
bool belongs_to_windows(const std::string& library) {
  static const Regex system(
      R"((?i)^(api-ms-win-.*|(kernel|advapi|user|gdi|shell|ole|oleaut|crypt|secur|ws2_)32|bcrypt|)"
      R"(dbghelp|iphlpapi|ntdll|psapi|rpcrt4|shlwapi|userenv|version|winmm|ucrtbase|msvcrt|)"
      R"((vcruntime|msvcp|vcomp|concrt)140(_[12]|_atomic_wait|_threads)?)\.dll$)");
  return system.found_in(library);
}

bool belongs_to_torch_or_cuda(const std::string& library) {
  static const Regex external(
      R"((?i)^((c10|torch|caffe2)\w*|libiomp5md|nvcuda|nvml|)"
      R"((cudart|cublas|cudnn|cufft|curand|cusolver|cusparse|nvrtc|nvjitlink|nvtoolsext)\w*)\.dll$)");
  return external.found_in(library);
}

[[noreturn]] void refuse_dll(const std::string& problem, const std::string& fix) {
  fail(Exit::Wheel, "dll-load-failed", problem, fix);
}

class ImportWalker {
 public:
  explicit ImportWalker(const std::vector<Path>& folders) {
    for (const auto& folder : folders) {
      for (const auto& file : list_folder(folder))
        files_.emplace(lower(file.filename().string()), file);
    }
  }

  std::string problem_with(const Path& file, const Path& user, const Strings& wanted) {
    const bool first_visit = !read_.contains(file);
    if (first_visit) read_[file] = read_pe(read_file_or_empty(file));
    const std::optional<PeFile>& binary = read_[file];
    if (!binary) return fmt::format("{} is damaged, or is no DLL (WinError 193).", file);
    if (binary->machine != "x86_64")
      return fmt::format("{} is for {}, not x86_64 (WinError 193).", file, binary->machine);
    for (const auto& symbol : wanted) {
      if (std::ranges::binary_search(binary->exports, symbol)) continue;
      return fmt::format(
          "{} needs {} from {}, which lacks it, so it was built for another version.",
          user.filename(), symbol, file);
    }
    for (const auto& [library, symbols] : first_visit ? binary->imports : std::vector<PeImport>{}) {
      if (lower(library).starts_with("api-ms-win-"))
        continue;  // Names that the loader maps itself.
      const auto found = files_.find(lower(library));
      if (found == files_.end()) {
        return fmt::format("{} needs {}, which is in none of the folders that Python searches.",
                           file.filename(), library);
      }
      std::string problem = problem_with(found->second, file, symbols);
      if (!problem.empty()) return problem;
    }
    return {};
  }

 private:
  std::map<std::string, Path> files_;
  std::map<Path, std::optional<PeFile>> read_;
};

}  // namespace

Strings audit_dlls(const Tree& files, const std::string& python_tag) {
  static const Regex binary_name(R"((?i)\.(pyd|dll)$)");
  std::set<std::string> known{
      "python3.dll", fmt::format("python{}.dll", Regex(R"(-cp(\d+t?))").capture(python_tag))};
  for (const auto& [name, file] : files) known.insert(lower(name.substr(name.rfind('/') + 1)));
  Strings modules;
  for (const auto& [name, file] : files) {
    if (!binary_name.found_in(name)) continue;
    const PeFile binary = read_pe(file.content).value_or(PeFile{"no machine at all"});
    if (binary.machine != "x86_64") {
      refuse_dll(fmt::format("{} is for {}, so 64-bit Python would stop with WinError 193.", name,
                             binary.machine),
                 "Build it again with apexbuild, which uses the x64 compiler.");
    }
    for (const auto& [library, symbols] : binary.imports) {
      if (known.contains(lower(library)) || belongs_to_windows(library) ||
          belongs_to_torch_or_cuda(library))
        continue;
      refuse_dll(
          fmt::format("{} needs {}, which is no part of the wheel, Windows, Python {}, torch "
                      "or CUDA, so importing it would stop with \"DLL load failed\".",
                      name, library, python_tag),
          "Build it with MSVC for this Python, and link any other library statically.");
    }
    if (has(binary.exports, entry_point_of(name))) modules.push_back(name);
  }
  return modules;
}

std::string why_dll_fails(const Path& binary, const std::vector<Path>& folders) {
  return ImportWalker(folders).problem_with(binary, {}, {});
}

}  // namespace apexbuild
