#include "diagnose/remedies.h"

#include "base/text.h"

namespace apexbuild {

std::string as_root(const HostFacts& host, const std::string& command) {
  return host.root ? command : "sudo " + command;
}

std::string install_command(const HostFacts& host, const PackageNames& names) {
  if (host.package_manager == "apt" && !names.apt.empty())
    return as_root(host, "apt-get install -y " + names.apt);
  if (host.windows && !names.winget.empty()) return "winget install " + names.winget;
  if (!host.windows && host.package_manager != "apt" && !host.package_manager.empty() &&
      !names.rpm.empty()) {
    return as_root(host, host.package_manager + " install -y " + names.rpm);
  }
  return "conda install -c conda-forge " + names.conda;
}

std::string pip_command(const PythonFacts& python, const Strings& arguments) {
  Strings argv{python.command.empty() ? "python3" : python.command, "-m", "pip"};
  append(argv, arguments);
  return shell_join(argv);
}

}  // namespace apexbuild
