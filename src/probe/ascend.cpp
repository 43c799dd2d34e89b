#include "probe/ascend.h"

#include "base/regex.h"
#include "base/text.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"

namespace apexbuild {
namespace {

Strings npus_on_pci_bus() {
  static const StringMap models{{"0xd100", "310"},
                                {"0xd500", "310P"},
                                {"0xd801", "910"},
                                {"0xd802", "910B"},
                                {"0xd803", "910_93"}};
  Strings found;
  for (const auto& device : list_folder(system_path("/sys/bus/pci/devices"))) {
    if (trim(read_file_or_empty(device / "vendor")) != "0x19e5") continue;
    const auto model = models.find(trim(read_file_or_empty(device / "device")));
    if (model != models.end()) found.push_back("Ascend " + model->second);
  }
  return found;
}

std::string version_in(const Path& file) {
  return Regex(R"((?im)^(?:package_)?version=(\S+))").capture(read_file_or_empty(file));
}

void probe_cann(AscendFacts& ascend) {
  const std::string active =
      get_env(get_env("ASCEND_HOME_PATH").empty() ? "ASCEND_TOOLKIT_HOME" : "ASCEND_HOME_PATH");
  ascend.environment_set = !active.empty();
  std::vector<Path> homes;
  if (!active.empty()) homes.emplace_back(active);
  for (const Path& root : {system_path("/usr/local/Ascend"), home_folder() / "Ascend"}) {
    append(homes, {root / "ascend-toolkit/latest", root / "cann"});
  }
  for (const auto& home : homes) {
    const std::string version =
        version_in(home / (machine_architecture() + "-linux/ascend_toolkit_install.info"));
    if (ascend.cann.empty()) ascend.cann = version;
    for (const Path& script : {home / "set_env.sh", home.parent_path() / "set_env.sh"}) {
      if (ascend.set_env.empty() && path_exists(script)) ascend.set_env = script.string();
    }
  }
}

}  // namespace

AscendFacts probe_ascend() {
  AscendFacts ascend{.pci_devices = npus_on_pci_bus()};
  if (const auto program = which("npu-smi")) {
    ascend.npu_smi = program->string();
    const Outcome info = run({.argv = {program->string(), "info"}, .timeout_seconds = 10});
    if (!info.ok())
      ascend.npu_smi_error =
          fmt::format("npu-smi info {}: {}", info.describe(), last_lines(info.output, 2));
    ascend.cards =
        Regex(R"((?m)^\| *\d+ +(\w+) +\| *(?:OK|Warning|Alarm|Critical))").capture_all(info.output);
  }
  ascend.driver = version_in(system_path("/usr/local/Ascend/driver/version.info"));
  ascend.firmware = version_in(system_path("/usr/local/Ascend/firmware/version.info"));
  ascend.in_device_group = is_root() || in_group("HwHiAiUser");
  probe_cann(ascend);
  return ascend;
}

}  // namespace apexbuild
