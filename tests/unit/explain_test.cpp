#include "diagnose/explain.h"

#include "helpers.h"

namespace apexbuild {
namespace {

std::string first_cause(const std::string& log) {
  const Findings causes = explain_text(log).causes;
  return causes.empty() ? "" : causes[0].id;
}

}  // namespace

// These need Windows, an NPU, a GPU or an old toolkit, so their lines are model-written.
TEST_CASE("kinds that cannot be provoked here") {
  const auto [id, log] = GENERATE(table<std::string, std::string>({
      {"ascend-torch-npu-mismatch",
       "ImportError: /x/libtorch_npu.so: undefined symbol: _ZN3c104goneEv"},
      {"dll-load-failed", "ImportError: DLL load failed: 找不到指定的模块。"},
      {"msvc-aligned-storage",
       "type_traits(9): error C2338: You've instantiated std::aligned_storage<Len, Align> with"},
      {"msvc-cublas-unlinked", "a.obj : error LNK2019: 无法解析的外部符号 cublasGemmEx"},
      {"msvc-isfinite-half",
       R"(a.cu(7): error: identifier "isfinite< ::c10::BFloat16> " is undefined in device code)"},
      {"msvc-not-found", "Error checking compiler version for cl\nCreateProcess failed: no file"},
      {"msvc-uint-undefined", R"(a.cu(1): error: identifier "uint" is undefined)"},
      {"msvc-unsupported-version",
       "host_config.h(1): fatal error C1189: #error: -- unsupported Microsoft Visual Studio "
       "version!"},
      {"no-kernel-image",
       "[rank3]: RuntimeError: CUDA error: no kernel image is available for execution"},
      {"nvcc-gcc-header-bug",
       "pybind11/cast.h:45:120: error: expected template-name before ‘<’ token"},
      {"python-too-old", "TypeError: unsupported operand type(s) for |: 'type' and 'NoneType'"},
      {"wrong-pypi-apex", "Collecting cryptacular (from apex)"},
  }));
  CHECK(first_cause(log) == id);
}

TEST_CASE("logs as people save them") {
  const std::string line = "a.cu:1:10: fatal error: cusparse.h: No such file or directory";
  std::string utf16 = "\xFF\xFE";
  for (const char each : line + "\r\n") utf16 += {each, '\0'};
  const Strings forms{
      utf16, "2025-01-01T00:00:00.0Z [rank0]: " + line + "\r\n",
      replace_all(line, "cusparse.h", "\x1b[01m\x1b[Kcusparse.h\x1b[m\x1b[K"),
      std::string(100000, 'x') + " " + line,
      std::string("a.cu:1:10: 致命错误：cusparse.h：没有那个文件或目录"),
      // The same in GBK.
      std::string("\xB4\xED\xCE\xF3\xA3\xBA"
                  "cusparse.h\xA3\xBA\xC3\xBB\xD3\xD0\xC4\xC7\xB8\xF6\xCE\xC4\xBC\xFE")};
  for (const auto& saved : forms) CHECK(first_cause(saved) == "cuda-headers-missing");
}

TEST_CASE("the cause comes before warnings and fallout, with this log's versions") {
  const Findings causes = explain_text(
                              "we could not find ninja\nNo module named 'amp_C'\nCuda compilation "
                              "tools, release 13.0,\n"
                              "nvcc fatal : Unsupported gpu architecture 'compute_70'\n")
                              .causes;
  CHECK(ids_of(causes) ==
        Strings{"unsupported-gpu-arch", "extensions-not-built", "ninja-missing-slow"});
  CHECK(causes[0].message.starts_with("CUDA 13.0 cannot compile for compute_70"));
  CHECK(causes[0].evidence.starts_with("line 4: nvcc fatal"));
}

TEST_CASE("harmless warnings are no finding") {
  const Explanation clean = explain_text(
      "UserWarning: Error checking compiler version for cl: [WinError 2] The system cannot find "
      "the file\n"
      "cl : Command line warning D9002 : ignoring unknown option '-O3'\n"
      "a.cpp:1: warning: 'at::DeprecatedTypeProperties& at::Tensor::type() const' is deprecated\n"
      " If your intention is to cross-compile, this is not an error.\nSuccessfully installed "
      "apex-0.1\n");
  CHECK(clean.causes.empty());
  CHECK(clean.first_error.empty());
}

}  // namespace apexbuild
