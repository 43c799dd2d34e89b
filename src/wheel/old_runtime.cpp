#include "wheel/old_runtime.h"

#include "base/hash.h"
#include "base/text.h"
#include "diagnose/explain.h"
#include "os/files.h"
#include "os/process.h"
#include "wheel/manylinux.h"

namespace apexbuild {

Path make_old_runtime(const CompilerFacts& compiler, const Platform& platform, const Cache& cache) {
  return cache.install_once(
      "runtime", "libstdcxx-" + short_hash(APEXBUILD_VERSION + compiler.identity + platform.glibc),
      [&](const Path& folder) {
        const Path real = find_runtime(compiler.cxx, {}).system.at(0);
        // The stand-in is only linked against, so its symbols need a name, a type and a version.
        std::string assembly;
        StringMap versions;
        for (const auto& symbol : provided_symbols(real)) {
          if (symbol.superseded || !policy_allows(platform, symbol.version)) continue;
          const bool function = symbol.kind == ElfSymbol::Kind::Function;
          const char* section = function ? ".text"
                                : symbol.kind == ElfSymbol::Kind::ThreadLocal
                                    ? ".section .tbss,\"awT\",%nobits"
                                    : ".data";
          assembly += fmt::format("{0}\n.globl {1}\n.type {1},%{2}\n.size {1},8\n{1}: .zero 8\n",
                                  section, symbol.name, function ? "function" : "object");
          versions[symbol.version] += symbol.name + ";\n";
        }
        std::string version_script;
        for (const auto& [version, names] : versions)
          version_script += fmt::format("{} {{ global:\n{}}};\n", version, names);
        write_file(folder / "old.s", assembly);
        write_file(folder / "old.map", version_script);
        // From gcc 13, <iostream> names a marker symbol, which would pull in a second std::cout.
        write_file(folder / "libstdc++.so",
                   "HIDDEN(_ZSt21ios_base_library_initv = 0);\n"
                   "INPUT(-l:libstdc++-old.so -l:libstdc++.a -l:libstdc++-old.so)\n");
        const Outcome outcome = run({.argv = {compiler.cc, "-shared", "-nostdlib", "old.s",
                                              "-Wl,--version-script=old.map,-soname=libstdc++.so.6",
                                              "-o", "libstdc++-old.so"},
                                     .folder = folder});
        if (!outcome.ok()) {
          fail_with_log(Exit::Environment,
                        {"provision-failed", Severity::Error, "The managed compiler cannot link.",
                         "apexbuild cache --prune --all, and try again."},
                        outcome.output);
        }
      });
}

}  // namespace apexbuild
