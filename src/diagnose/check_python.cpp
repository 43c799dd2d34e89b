#include "base/text.h"
#include "base/version.h"
#include "diagnose/checks.h"
#include "diagnose/explain.h"
#include "diagnose/remedies.h"
#include "os/files.h"

namespace apexbuild {

Findings check_python(const Facts& facts) {
  const PythonFacts& python = facts.python;
  const TorchFacts& torch = facts.torch;
  Findings findings;
  if (python.command.empty()) return findings;
  if (python.bits != 64) {
    findings.push_back({"python-32-bit", Severity::Error,
                        "This Python is 32-bit, and torch exists only for 64-bit.",
                        "Install a 64-bit Python, and pass it with --python.", python.command});
  }
  if (!python.has_headers) {
    const std::string series = series_of(python.version);
    findings.push_back(
        {"python-headers-missing", Severity::Error,
         fmt::format("Python {} has no C headers, which every extension includes.", series),
         install_command(facts.host,
                         {"python" + series + "-dev", "python3-devel", "python=" + series}),
         "No Python.h in " + python.include_folder});
  }
  if (!torch.error.empty()) {
    findings.push_back(
        {"torch-import-failed", Severity::Error, "torch is installed, but does not import.",
         pip_command(python, {"install", "--force-reinstall", "torch"}), torch.error});
    append(findings, explain_text(torch.error).causes);
  } else if (!torch.version.empty() &&
             (torch.include_folders.empty() || torch.library_folders.empty())) {
    findings.push_back(
        {"torch-headers-missing", Severity::Error,
         "This torch has no C++ headers or no libraries to link against.",
         install_command(facts.host, {"libtorch-dev", "python3-torch-devel", "libtorch"}),
         "No torch/extension.h or libc10.so under " + torch.folder + " or " + python.prefix});
  }
  if (!python.writable) {
    findings.push_back(
        {"python-not-writable", Severity::Info,
         "You cannot write to this Python's packages, so pip will install for your user alone.",
         shell_join({python.command, "-m", "venv", "--system-site-packages", ".venv"}),
         python.site_folder});
  }
  return findings;
}

Findings check_installed_apex(const PythonFacts& python, const Path& working_folder) {
  Findings findings;
  const InstalledApex& apex = python.apex;
  const std::string rebuild = shell_join({"apexbuild", "--python=" + python.command, "--install"});
  const std::string torch =
      python.packages.contains("torch") ? python.packages.at("torch").version : "";
  if (apex.unrelated) {
    findings.push_back(
        {"wrong-pypi-apex", Severity::Warning,
         fmt::format("The installed apex {} is PyPI's unrelated Pyramid add-on.", apex.version),
         pip_command(python, {"uninstall", "-y", "apex"}), apex.folder});
  } else if (!apex.folder.empty() && !apex.has_extensions) {
    findings.push_back(
        {"extensions-not-built", Severity::Warning,
         "The installed apex has no compiled modules, so its fused operations will fail.", rebuild,
         apex.folder});
  } else if (!apex.built_for_torch.empty() && !torch.empty() &&
             series_of(apex.built_for_torch) != series_of(torch)) {
    findings.push_back(
        {"torch-abi-mismatch", Severity::Warning,
         fmt::format("The installed apex was built for torch {}, and torch {} cannot load it.",
                     apex.built_for_torch, torch),
         rebuild, apex.folder});
  }
  // A folder with no __init__.py wins only while no apex is installed, and then imports as empty.
  const Path local = working_folder / "apex";
  if (path_exists(local / "__init__.py") || (apex.folder.empty() && path_exists(local / ""))) {
    findings.push_back(
        {"apex-shadowed", Severity::Warning,
         "In this folder, `import apex` finds the folder named apex and not an installed package.",
         "Run Python from elsewhere, or: " +
             shell_join({kWindows ? "move" : "mv", local.string(), local.string() + "-src"}),
         local.string()});
  }
  return findings;
}

}  // namespace apexbuild
