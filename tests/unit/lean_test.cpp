#include "compile/lean.h"

#include "helpers.h"
#include "os/files.h"

namespace apexbuild {
namespace {

std::optional<LeanHeaders> narrowed(const std::string& source) {
  const TempFolder folder;
  sync_tree(
      {{"include/torch/extension.h", {"#include <torch/casters.h>\n#include <torch/version.h>\n"}},
       {"include/torch/casters.h", {"template <> struct type_caster<New> {};"}},
       {"include/torch/version.h", {"#define TORCH_VERSION_MAJOR 2\n"}},
       {"include/ATen/ops/empty.h", {}},
       {"include/ATen/ops/add.h", {}},
       {"own.h", {"inline void f() { at::add_out(); }"}},
       {"x.cpp", {source}}},
      folder.path());
  return Narrower({(folder.path() / "include").string()})
      .narrow(scan_source(folder.path() / "x.cpp", {}));
}

}  // namespace

TEST_CASE("operators are found in the file's own headers, and not in comments") {
  CHECK(narrowed("#include \"own.h\"\n// at::empty\n")->uses ==
        "#pragma once\n#include <ATen/ops/add.h>\n");
}

TEST_CASE("a type caster that a later torch adds is kept") {
  CHECK(contains(narrowed("PYBIND11_MODULE(x, m) {}")->narrowed.at("torch/extension.h").content,
                 "torch/casters.h"));
  CHECK_FALSE(narrowed("int x;")->needs_python);
}

TEST_CASE("what could change meaning silently is kept, or the file is not narrowed") {
  CHECK(contains(narrowed("#define NEW TORCH_VERSION_MAJOR\n#if NEW\n#endif")->uses,
                 "torch/version.h"));
  CHECK(contains(narrowed("#define MAKE(name) torch::name(1)")->uses, "variable_factories.h"));
  CHECK_FALSE(contains(narrowed("torch::Tensor t(torch::kFloat);")->uses, "variable_factories.h"));
  CHECK_FALSE(narrowed("#include <torch/script.h>"));
  CHECK_FALSE(narrowed("#include HEADER"));
}

}  // namespace apexbuild
