#include "compile/msvc_tools.h"
#include "diagnose/checks.h"
#include "helpers.h"
#include "os/files.h"
#include "plan/corrections.h"
#include "plan/recorded_module.h"

namespace apexbuild {
namespace {

Facts windows_facts() {
  Facts facts;
  facts.host.windows = true;
  facts.compiler = {
      .cxx = "vs/cl.exe", .family = "msvc", .version = "19.40.33807", .has_sdk = true};
  facts.torch.cxx_standard = 17;
  facts.cuda.toolkit = {.home = "cuda",
                        .version = "12.4",
                        .include_folder = "cuda/include",
                        .library_folder = "cuda/lib"};
  return facts;
}

}  // namespace

TEST_CASE("a Windows plan gets the alignment define and cuBLAS, and loses gcc's flags") {
  Plan plan{.modules = {{"m", "m.pyd"}}};
  Module& module = plan.modules[0];
  read_commands(module,
                {split("cl /showIncludes /MD /Iinc -c b.cpp /Fob.obj -O3 -std=c++14", " "),
                 split("nvcc -MD -MF a.d -Xcompiler /MD -c a.cu -o a.obj", " "),
                 split("link /DLL cudart.lib -lcuda b.obj a.obj /OUT:m.pyd /IMPLIB:m.lib", " ")},
                fs::current_path());
  Facts facts = windows_facts();
  facts.cuda.toolkit.has_profiler_header = true;
  correct(plan, {facts, parse_gpu_archs("8.6", "", Exit::Usage)});
  CHECK(join(module.compiles[1].command, " ") ==
        "vs/cl.exe /MD -Iinc /std:c++17 -D_ENABLE_EXTENDED_ALIGNED_STORAGE /utf-8");
  CHECK(contains(join(module.compiles[0].command, " "),
                 "/MD -ccbin vs/cl.exe --use-local-env -D_ENABLE_EXTENDED_ALIGNED_STORAGE"));
  CHECK(join(module.link, " ") ==
        "vs/link.exe /DLL cudart.lib cuda.lib a.obj b.obj cublas.lib cublasLt.lib "
        "/LIBPATH:cuda/lib /Brepro");
}

TEST_CASE("a toolset is refused by CUDA's header, and by its own library") {
  Facts facts = windows_facts();
  const auto refused = [&] {
    return has_finding(check_cuda(facts, {}), "msvc-unsupported-version");
  };
  facts.cuda.toolkit.refused_msvc = 1950;
  facts.compiler.oldest_cuda = "12.4";
  CHECK_FALSE(refused());
  facts.cuda.toolkit.version = "12.1";
  CHECK(refused());
  facts.compiler.oldest_cuda = "11.6";
  facts.cuda.toolkit.refused_msvc = 1940;
  CHECK(refused());
}

TEST_CASE("the headers that cl read are found in any language, and its errors are kept") {
  const TempFolder folder;
  const std::string header = (folder.path() / "a b.h").string();
  write_file(header, "");
  const std::string error = "x.cpp(3): error C2065: 'uint': undeclared identifier\r\n";
  const std::string note = GENERATE(
      "Note: including file:  ", "注意: 包含文件: ", "\xD7\xA2\xD2\xE2: \xB0\xFC\xBA\xAC: ");
  std::string output = note + header + "\r\n" + error;
  CHECK(take_depfile(output, "x.obj").ends_with("/a\\ b.h\n"));
  CHECK(output == error);
}

TEST_CASE("only a command that is too long goes through a response file") {
  const TempFolder folder;
  const Path file = folder.path() / "rsp";
  Strings command{"link", "a b"};
  CHECK(with_response_file(command, file) == command);
  command.resize(9000, "x.obj");
  CHECK(with_response_file(command, file) == Strings{"link", "@" + file.string()});
  CHECK(contains(read_file(file), "\"a b\"\r\nx.obj\r\n"));
}

}  // namespace apexbuild
