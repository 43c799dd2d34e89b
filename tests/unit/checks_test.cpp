#include "diagnose/checks.h"

#include "helpers.h"
#include "wheel/manylinux.h"

namespace apexbuild {

TEST_CASE("a minor CUDA mismatch only warns") {
  Facts facts;
  facts.torch = {.version = "2.6.0", .cuda = "12.4"};
  facts.cuda.toolkit = {.home = "/x", .version = "12.8"};
  const Findings findings = check_cuda(facts, {});
  CHECK(std::ranges::find(findings, "cuda-torch-mismatch", &Finding::id)->severity ==
        Severity::Warning);
  CHECK(std::ranges::find(findings, "cuda-headers-missing", &Finding::id)->severity ==
        Severity::Error);
  facts.torch.cuda.clear();
  CHECK(check_cuda(facts, {})[0].id == "torch-cpu-only");
}

TEST_CASE("a Python's and a compiler's faults come with this system's command") {
  Facts facts;
  facts.host.package_manager = "apt";
  facts.python = {.command = "python", .version = "3.9.2", .bits = 32, .writable = true};
  const Findings findings = check_python(facts);
  CHECK(ids_of(findings) == Strings{"python-32-bit", "python-headers-missing"});
  CHECK(findings[1].fix == "sudo apt-get install -y python3.9-dev");
  facts.compiler = {.cxx = "g++", .family = "gcc", .version = "7.3.0"};
  facts.torch.oldest_gcc = 9;
  CHECK(ids_of(check_compiler(facts)) == Strings{"gcc-too-old"});
}

TEST_CASE("pip's trouble with SOCKS is told") {
  CHECK(ids_of(check_proxy({.https_proxy = "socks5://proxy:1"}, {})) ==
        Strings{"proxy-unsupported"});
}

TEST_CASE("the policy's ceilings") {
  CHECK(policy_allows({"2.17", "x86_64"}, "GLIBCXX_3.4.19"));
  CHECK_FALSE(policy_allows({"2.17", "x86_64"}, "GLIBCXX_3.4.20"));
  CHECK_FALSE(policy_allows({"2.35", "x86_64"}, "GLIBC_ABI_DT_RELR"));
  CHECK_FALSE(policy_allows({"2.39", "aarch64"}, "GLIBC_PRIVATE"));
}

}  // namespace apexbuild
