#include "probe/msvc.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "os/encoding.h"
#include "os/files.h"
#include "os/process.h"
#include "probe/compiler.h"

namespace apexbuild {
namespace {

struct Toolset {
  Path installation;
  std::string version;  // Such as 14.38.33130, whose compiler is 19.38.33130.
  CompilerFacts compiler;
};

std::vector<Toolset> installed_toolsets() {
  const Path vswhere =
      Path(get_env("ProgramFiles(x86)")) / "Microsoft Visual Studio/Installer/vswhere.exe";
  const auto answer = query({which("vswhere").value_or(vswhere).string(), "-products", "*",
                             "-prerelease", "-utf8", "-property", "installationPath"});
  std::vector<Toolset> toolsets;
  for (const Path installation : split(answer.value_or(""), "\r\n")) {
    for (const auto& folder : list_folder(installation / "VC/Tools/MSVC", R"(^14\.[\d.]+$)")) {
      const Path cl = program_file(folder / "bin/Hostx64/x64/cl");
      if (!is_executable(cl)) continue;
      const std::string version = folder.filename().string();
      // Its library refuses an older nvcc, whatever nvcc's own limit says.
      const std::string oldest_cuda =
          Regex(R"(expected CUDA (\d+\.\d+))")
              .capture(read_file_or_empty(folder / "include/yvals_core.h"));
      toolsets.push_back(
          {installation,
           version,
           {.cxx = cl.string(), .version = "19" + version.substr(2), .oldest_cuda = oldest_cuda}});
      toolsets.back().compiler.family = "msvc";
    }
  }
  std::ranges::stable_sort(toolsets, std::greater(),
                           [](auto& each) { return Version(each.version); });
  return toolsets;
}

// The variables that vcvars sets or changes. Its path goes through a variable, so cmd reads no part
// of it as a command.
StringMap run_vcvars(const Path& script, const std::string& toolset) {
  const TempFolder folder;
  write_file(
      folder.path() / "vcvars.bat",
      "@call \"%APEXBUILD_SCRIPT%\" x64 -vcvars_ver=%APEXBUILD_TOOLSET% >nul 2>&1\r\n@set\r\n");
  Command command{.argv = {(Path(get_env("SystemRoot")) / "System32/cmd").string(), "/d", "/u",
                           "/c", ".\\vcvars.bat"},
                  .folder = folder.path(),
                  .environment = without_secrets(),
                  .timeout_seconds = 120};
  command.environment["APEXBUILD_SCRIPT"] = script.string();
  command.environment["APEXBUILD_TOOLSET"] = toolset;
  command.environment["VSCMD_SKIP_SENDTELEMETRY"] = "1";
  static const Regex assignment("^([^=]+)=(.*)");
  StringMap changed;
  for (const auto& line : split(to_utf8(run(command).output, Encoding::Utf16Little), "\r\n")) {
    const Strings parts = assignment.groups(line);
    if (!parts.empty() && get_env(parts[1]) != parts[2] && !parts[1].starts_with("APEXBUILD_"))
      changed[variable_name(parts[1])] = parts[2];
  }
  return changed;
}

bool has_sdk(const std::string& include_variable) {
  return std::ranges::any_of(split(include_variable, ";"),
                             [](auto& folder) { return path_exists(Path(folder) / "stdio.h"); });
}

CompilerFacts activate(const Toolset& toolset, const Cache& cache) {
  CompilerFacts compiler = toolset.compiler;
  const Path script = (toolset.installation / "VC/Auxiliary/Build/vcvarsall.bat").make_preferred();
  const Path sdks = Path(get_env("ProgramFiles(x86)")) / "Windows Kits/10/Include";
  const std::string key =
      join({"vcvars", get_env("PATH"), get_env("INCLUDE"), get_env("LIB")}, "\n");
  const Json answer = cache.remember(key, {compiler.cxx, script, sdks}, [&] {
    StringMap variables = run_vcvars(script, toolset.version);
    return Json{{has_sdk(variables["INCLUDE"]) ? "variables" : "error", variables}};
  });
  compiler.environment = answer.value("variables", StringMap{});
  return compiler;
}

CompilerFacts compiler_on_path() {
  const auto cl = which("cl");
  if (!cl) return {};
  // Only the numbers and the machine's name are the same in every language.
  const std::string banner = run({.argv = {cl->string()}, .timeout_seconds = 20}).output;
  const std::string version = Regex(R"(\b(19\.\d+\.\d+))").capture(banner);
  if (version.empty() || !contains(banner, "x64")) return {};
  return {.cxx = cl->string(), .family = "msvc", .version = version};
}

}  // namespace

CompilerFacts choose_msvc(const CudaToolkit& toolkit, const Cache& cache) {
  const std::vector<Toolset> toolsets = installed_toolsets();
  const auto accepted = std::ranges::find_if(
      toolsets, [&](auto& each) { return !too_new_for(each.compiler, toolkit); });
  CompilerFacts compiler = toolsets.empty()             ? compiler_on_path()
                           : accepted == toolsets.end() ? activate(toolsets[0], cache)
                                                        : activate(*accepted, cache);
  const auto set = compiler.environment.find("INCLUDE");
  const std::string includes = set == compiler.environment.end() ? get_env("INCLUDE") : set->second;
  compiler.cc = compiler.cxx;
  compiler.has_sdk = has_sdk(includes);
  compiler.identity = short_hash(compiler.version + file_stamp(compiler.cxx) + includes);
  compiler.mingw = which("g++").value_or("").string();
  return compiler;
}

}  // namespace apexbuild
