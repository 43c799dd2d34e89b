#include "base/regex.h"
#include "base/text.h"
#include "base/version.h"
#include "diagnose/checks.h"
#include "diagnose/remedies.h"
#include "os/environment.h"
#include "probe/compiler.h"

namespace apexbuild {

Findings check_host(const Facts& facts) {
  const HostFacts& host = facts.host;
  Findings findings;
  if (host.memory < 2 * kGiB) {
    findings.push_back({"out-of-memory", Severity::Warning,
                        fmt::format("Only {} of memory is free, and one compiler can take 2 GB.",
                                    format_bytes(host.memory)),
                        host.wsl
                            ? "Raise memory= in %UserProfile%\\.wslconfig, then: wsl --shutdown"
                            : "Close other programs, add swap, or raise the container's limit "
                              "(docker run --memory=8g)."});
  }
  if (host.free_disk < 2 * kGiB) {
    findings.push_back({"disk-low", Severity::Warning,
                        fmt::format("The cache's disk has {} free, and a build can take 2 GB.",
                                    format_bytes(host.free_disk)),
                        "apexbuild cache --prune, or pass --cache-dir on a larger disk."});
  }
  if (host.short_paths) {
    findings.push_back({"path-too-long", Severity::Warning,
                        "Windows limits paths to 260 characters, and torch's headers would pass "
                        "that in this cache.",
                        R"(Pass a short folder, such as --cache-dir=C:\ab)",
                        "LongPathsEnabled is off"});
  }
  if (Version(facts.ninja.version) < Version(kOldestNinja)) {
    findings.push_back(
        {"ninja-missing", Severity::Error,
         fmt::format("There is no Ninja {} or later to run the compilers.", kOldestNinja),
         install_command(host, {"ninja-build", "ninja-build", "ninja", "Ninja-build.Ninja"}),
         facts.ninja.path});
  }
  if (facts.ccache.path.empty() && !host.windows) {
    findings.push_back(
        {"ccache-missing", Severity::Info,
         "There is no ccache, so objects are not shared between Pythons or machines.",
         install_command(host, {"ccache", "ccache", "ccache"})});
  }
  return findings;
}

Findings check_compiler(const Facts& facts) {
  const CompilerFacts& compiler = facts.compiler;
  if (facts.host.windows) {
    if (Findings findings = check_msvc(facts); !findings.empty()) return findings;
  }
  const std::string install = facts.host.windows
                                  ? "Choose Repair in the Visual Studio Installer."
                                  : install_command(facts.host, {"g++", "gcc-c++", "gxx"});
  if (compiler.cxx.empty()) {
    if (get_env("CXX").empty())
      return {
          {"compiler-not-found", Severity::Error, "There is no C++ compiler on PATH.", install}};
    return {{"compiler-not-found", Severity::Error, "CXX does not name a working C++ compiler.",
             "unset CXX", "CXX=" + get_env("CXX")}};
  }
  if (too_old_for(compiler, facts.torch)) {
    const int wanted = std::max(11, facts.torch.oldest_gcc);
    return {{"gcc-too-old", Severity::Error,
             fmt::format("torch {} needs gcc {} or later, and this is {} {}.", facts.torch.version,
                         facts.torch.oldest_gcc, compiler.family, compiler.version),
             install_command(facts.host, {fmt::format("g++-{}", wanted),
                                          fmt::format("gcc-toolset-{}-gcc-c++", wanted),
                                          fmt::format("gxx={}", wanted)}) +
                 ", and set CXX to it.",
             compiler.cxx}};
  }
  if (!compiler.error.empty()) {
    return {{"compiler-broken", Severity::Error,
             compiler.cxx + " cannot build a tiny shared library.", install,
             last_lines(compiler.error, 6)}};
  }
  return {};
}

Findings check_proxy(const Network& network, const PythonFacts& python) {
  if (!network.any_proxy().starts_with("socks") || python.packages.contains("pysocks")) return {};
  return {{"proxy-unsupported", Severity::Warning,
           "pip cannot use a SOCKS proxy without PySocks. apexbuild's own downloads can.",
           "Pass an HTTP proxy with --proxy, or install PySocks from a downloaded wheel.",
           network.proxy_origin + "=" + network.any_proxy()}};
}

Finding docker_proxy_finding(const Network& network) {
  const std::string proxy = network.any_proxy();
  return {
      "docker-proxy-missing", Severity::Warning,
      "This shell has a proxy and the Docker daemon has none, so pulling an image will time out.",
      fmt::format("Put these lines in /etc/systemd/system/docker.service.d/http-proxy.conf{1}:\n"
                  "[Service]\nEnvironment=\"HTTP_PROXY={0}\"\nEnvironment=\"HTTPS_PROXY={0}\"\n"
                  "Environment=\"NO_PROXY={2}\"\n"
                  "Then: sudo systemctl daemon-reload && sudo systemctl restart docker",
                  Regex("//.*@").replace_all(proxy, "//"),
                  contains(proxy, "@") ? ", with USER:PASSWORD@ before the host" : "",
                  network.no_proxy.empty() ? "localhost,127.0.0.1" : network.no_proxy),
      "docker info shows no proxy"};
}

}  // namespace apexbuild
