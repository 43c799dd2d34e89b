#pragma once

#include "probe/facts.h"

namespace apexbuild {

struct PackageNames {
  std::string apt;
  std::string rpm;
  std::string conda;
  std::string winget;
};

// The command that installs a package on this system.
std::string install_command(const HostFacts& host, const PackageNames& names);
std::string pip_command(const PythonFacts& python, const Strings& arguments);
std::string as_root(const HostFacts& host, const std::string& command);

}  // namespace apexbuild
