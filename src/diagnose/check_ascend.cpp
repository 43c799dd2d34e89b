#include "base/embedded.h"
#include "base/json.h"
#include "base/text.h"
#include "base/version.h"
#include "diagnose/checks.h"
#include "diagnose/remedies.h"

namespace apexbuild {
namespace {

void check_npu_devices(const Facts& facts, Findings& findings) {
  const AscendFacts& ascend = facts.ascend;
  if (ascend.pci_devices.empty() && ascend.cards.empty()) {
    findings.push_back({"ascend-no-npu", Severity::Info,
                        "There is no NPU here. The wheel builds without one.",
                        "On a machine with an NPU: apexbuild verify WHEEL"});
    return;
  }
  if (ascend.driver.empty() && ascend.npu_smi.empty()) {
    findings.push_back({"ascend-driver-missing", Severity::Warning,
                        "There is an NPU but no driver, so nothing can run on it.",
                        "From hiascend.com, install the driver and then the firmware: " +
                            as_root(facts.host, "./Ascend-hdk-*-npu-driver_*.run --full"),
                        join(ascend.pci_devices, ", ")});
    return;
  }
  if (!ascend.in_device_group) {
    findings.push_back({"ascend-group-missing", Severity::Warning,
                        "You are not in the group HwHiAiUser, which owns the NPU devices.",
                        "sudo usermod -aG HwHiAiUser \"$USER\", then log in again."});
  }
  if (!ascend.npu_smi_error.empty()) {
    findings.push_back(
        {"ascend-npu-smi-failed", Severity::Warning,
         "The driver does not answer, so nothing can run on the NPU.",
         facts.host.container
             ? "Start the container with --device /dev/davinci0 --device /dev/davinci_manager "
               "--device /dev/devmm_svm --device /dev/hisi_hdc"
             : "Restart the machine. If it still fails, reinstall the driver for this kernel.",
         ascend.npu_smi_error});
  }
  // A container is given the driver's folder, and seldom the firmware's.
  if (ascend.firmware.empty() && !facts.host.container) {
    findings.push_back({"ascend-firmware-missing", Severity::Warning,
                        "The driver is installed, but its firmware is not.",
                        as_root(facts.host, "./Ascend-hdk-*-npu-firmware_*.run --full")});
  }
}

void check_cann_pairing(const Facts& facts, Findings& findings) {
  const auto pairs =
      Json::parse(embedded("src/diagnose/cann_pairs.json"))["cann_for_torch_npu"].get<StringMap>();
  const std::string& cann = facts.ascend.cann;
  const std::string series = series_of(facts.torch.version);
  std::string wanted = series + ".*";
  for (const auto& [npu, its_cann] : pairs) {
    if (its_cann == cann && series_of(npu) == series) wanted = npu;
  }
  const std::string install = pip_command(facts.python, {"install", "torch_npu==" + wanted});
  if (!facts.python.packages.contains("torch_npu")) {
    findings.push_back(
        {"ascend-torch-npu-missing", cann.empty() ? Severity::Info : Severity::Warning,
         "There is no torch_npu. The build does not need it, but `import apex` does.", install});
    return;
  }
  const std::string npu = facts.python.packages.at("torch_npu").version;
  if (series_of(npu) != series) {
    findings.push_back(
        {"ascend-torch-npu-mismatch", Severity::Warning,
         fmt::format("torch_npu {} cannot load under torch {}.", npu, facts.torch.version),
         install});
  } else if (!cann.empty() && (!pairs.contains(npu) || pairs.at(npu) != cann)) {
    findings.push_back(
        {"ascend-cann-mismatch", Severity::Warning,
         pairs.contains(npu)
             ? fmt::format("torch_npu {} is made for CANN {}, and this is CANN {}.", npu,
                           pairs.at(npu), cann)
             : fmt::format("torch_npu {} with CANN {} is not a pair that apexbuild knows.", npu,
                           cann),
         install});
  }
}

}  // namespace

Findings check_ascend(const Facts& facts) {
  const AscendFacts& ascend = facts.ascend;
  Findings findings;
  check_npu_devices(facts, findings);
  if (!ascend.set_env.empty() && !ascend.environment_set) {
    findings.push_back(
        {"ascend-cann-env-missing", Severity::Warning,
         "CANN is installed but not set up in this shell, so torch_npu will not find libhccl.so.",
         "source " + shell_quote(ascend.set_env)});
  } else if (ascend.set_env.empty() && ascend.cann.empty()) {
    findings.push_back({"ascend-cann-missing",
                        ascend.pci_devices.empty() ? Severity::Info : Severity::Warning,
                        "There is no CANN toolkit. The build does not need it, but torch_npu does.",
                        "From hiascend.com: ./Ascend-cann-toolkit_*.run --install"});
  }
  if (!facts.torch.version.empty()) check_cann_pairing(facts, findings);
  return findings;
}

}  // namespace apexbuild
