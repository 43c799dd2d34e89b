#include "source/patch.h"

#include "helpers.h"

namespace apexbuild {

TEST_CASE("a patch as editors save it") {
  const std::string patch = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n one\n \n-two\n+three\n";
  const std::string saved = GENERATE_COPY(
      "\xEF\xBB\xBF" + patch, replace_all(patch, "\n", "\r\n"), replace_all(patch, "\n \n", "\n\n"),
      patch.substr(0, patch.size() - 1), replace_all(replace_all(patch, "a/", ""), "b/", ""));
  CHECK(patched("one\n\ntwo\n", saved) == "one\n\nthree\n");
}

TEST_CASE("a missing last newline is kept") {
  CHECK(patched("a\n", "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n") ==
        "b");
}

TEST_CASE("a patch that copies a file without end is refused") {
  Tree files{{"f", {std::string(8 * kMiB, 'x')}}};
  std::string patch;
  for (int i = 0; i < 100; ++i) patch += "diff --git a/f b/g\ncopy from f\ncopy to g\n";
  CHECK(error_of([&] { apply_patch(files, patch, "p"); }).starts_with("input-too-large"));
}

TEST_CASE("a bad patch names its fault") {
  const auto fault = [](const std::string& patch) {
    Tree files{{"f", {"b\n"}}};
    return error_of([&] { apply_patch(files, patch, "my.patch"); });
  };
  CHECK(contains(fault("hello\n"), "no unified diff"));
  CHECK(contains(fault("--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n-b\n"), "ends in the middle"));
  CHECK(contains(fault("--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n"), "already there"));
  CHECK(contains(fault("--- a/g\n+++ b/g\n@@ -1 +1 @@\n-a\n+b\n"), "no such file"));
  CHECK(fault("--- /dev/null\n+++ b/../x\n@@ -0,0 +1 @@\n+a\n").starts_with("unsafe-path"));
}

}  // namespace apexbuild
