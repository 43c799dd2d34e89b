#include "toolchain/emulation.h"

#include "base/text.h"
#include "diagnose/remedies.h"
#include "os/files.h"
#include "probe/host.h"

namespace apexbuild {

std::optional<Path> emulated_python(Provisioner& provisioner, const std::string& machine,
                                    const std::string& version, const Strings& requirements) {
  const ToolFacts qemu = probe_tool({"qemu-" + machine, "qemu-" + machine + "-static"});
  if (qemu.path.empty()) {
    fail(Exit::Environment, "qemu-missing",
         fmt::format("Building for {} here needs qemu-user, to run its Python and torch.", machine),
         install_command(probe_host(provisioner.cache.root()),
                         {"qemu-user", "qemu-user", "qemu-execve-" + machine}));
  }
  const std::string conda_name = machine == "x86_64" ? "64" : machine;
  const auto foreign = provisioner.conda_environment(
      "envs",
      {"python=" + version, "libstdcxx-ng", fmt::format("sysroot_linux-{}=2.28", conda_name)},
      "linux-" + conda_name);
  // pip runs natively, in the same version of Python, so that it judges requirements alike.
  const auto native = provisioner.conda_environment("envs", {"python=" + version, "pip"});
  if (!foreign || !native) {
    if (provisioner.conda_obstacle().empty()) return std::nullopt;
    fail(Exit::Environment, "python-not-found",
         fmt::format("There is no Python for {} here.", machine), provisioner.conda_obstacle());
  }

  const auto install = [&](const Path& folder) {
    const std::string python = (*native / "bin/python").string();
    Strings arguments{
        "install",  "--target", (folder / "site").string(), "--no-user", "--only-binary=:all:",
        "--no-deps"};
    for (const char* policy : {"manylinux2014", "manylinux_2_28"})
      append(arguments, {"--platform", fmt::format("{}_{}", policy, machine)});
    // pip reads environment markers for this machine, and would ask for x86's CUDA packages.
    append(arguments, requirements);
    append(arguments, {"typing_extensions", "filelock", "sympy", "mpmath", "networkx", "jinja2",
                       "markupsafe", "fsspec"});
    provisioner.pip(python, arguments);
    const Path sysroot = *foreign / (machine + "-conda-linux-gnu/sysroot");
    write_file(folder / "python",
               fmt::format("#!/bin/sh\nexec {} \"$@\"\n",
                           shell_join({qemu.path, "-L", sysroot.string(), "-E",
                                       "PYTHONPATH=" + (folder / "site").string(), "-E",
                                       fmt::format("LD_LIBRARY_PATH={}/lib", *foreign),
                                       (*foreign / "bin" / ("python" + version)).string()})),
               true);
  };
  const auto folder = provisioner.obtain(
      "envs", fmt::format("{} for {} with pip", join(requirements, " "), machine),
      foreign->string() + qemu.path, provisioner.pip_obstacle(), install);
  return folder ? std::optional(*folder / "python") : std::nullopt;
}

}  // namespace apexbuild
