#include "base/version.h"
#include "diagnose/checks.h"
#include "probe/compiler.h"

namespace apexbuild {
namespace {

const std::string kInstallBuildTools =
    "winget install Microsoft.VisualStudio.2022.BuildTools --override \"--passive --wait --add "
    "Microsoft.VisualStudio.Workload.VCTools --includeRecommended\"";

// The compiler's 19.38 is the toolset's 14.38.
std::string toolset_of(const CompilerFacts& compiler) {
  return fmt::format("14.{}", Version(compiler.version)[1]);
}

}  // namespace

Findings check_msvc(const Facts& facts) {
  const CompilerFacts& compiler = facts.compiler;
  if (compiler.cxx.empty()) {
    Findings findings{{"msvc-not-found", Severity::Error,
                       "There are no Visual C++ build tools for x64.", kInstallBuildTools,
                       "vswhere lists no toolset, and there is no 64-bit cl.exe on PATH"}};
    if (!compiler.mingw.empty()) {
      findings.push_back(
          {"mingw-not-msvc", Severity::Error,
           "MinGW cannot stand in: torch has MSVC's C++ ABI, and nvcc runs only cl.exe.",
           kInstallBuildTools, compiler.mingw});
    }
    return findings;
  }
  if (!compiler.has_sdk) {
    return {{"windows-sdk-missing", Severity::Error,
             "There is no Windows SDK, which holds the C library's headers.",
             "In the Visual Studio Installer, choose Modify and add a Windows 11 SDK.",
             "No folder in INCLUDE has stdio.h"}};
  }
  if (too_old_for(compiler, facts.torch)) {
    return {{"msvc-unsupported-version", Severity::Error,
             fmt::format("torch {} needs C++{}, which the toolset {} does not fully have.",
                         facts.torch.version, facts.torch.cxx_standard, toolset_of(compiler)),
             kInstallBuildTools, compiler.cxx}};
  }
  return {};
}

Finding msvc_too_new(const CompilerFacts& compiler, const CudaToolkit& toolkit) {
  const bool library_refuses = Version(toolkit.version) < Version(compiler.oldest_cuda);
  return {
      "msvc-unsupported-version", Severity::Error,
      fmt::format("The MSVC toolset {} is too new for CUDA {}, and no older one is installed.",
                  toolset_of(compiler), toolkit.version),
      "In the Visual Studio Installer, add the component \"MSVC v142\"; apexbuild then chooses it. "
      "Or use a torch built for a newer CUDA.",
      library_refuses
          ? "Its library wants CUDA " + compiler.oldest_cuda
          : fmt::format("host_config.h refuses _MSC_VER from {}", toolkit.refused_msvc)};
}

Finding linux_route(Severity severity, const std::string& reason) {
  return {"use-wsl2", severity, reason,
          "Run `wsl --install`, and use apexbuild for Linux there, or in a Linux container. The "
          "wheel is then for Linux, and WSL2 runs it on this machine's GPU."};
}

}  // namespace apexbuild
