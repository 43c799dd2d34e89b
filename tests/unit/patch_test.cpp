#include "source/patch.h"

#include <random>

#include "helpers.h"
#include "os/files.h"
#include "os/process.h"

namespace apexbuild {
namespace {

// Few different lines, so that a hunk often fits in more than one place.
std::string mutated(const std::string& text, std::mt19937& random, unsigned edits) {
  Strings lines = split(text, "\n");
  for (unsigned i = 0; i < edits; ++i) {
    const auto at = lines.begin() + static_cast<std::ptrdiff_t>(random() % (lines.size() + 1));
    if (random() % 3 == 0 && at != lines.end()) {
      lines.erase(at);
    } else {
      lines.insert(at, std::to_string(random() % 6));
    }
  }
  return lines.empty() ? "x\n" : join(lines, "\n") + "\n";
}

std::optional<std::string> patched(const std::string& text, const std::string& patch) {
  Tree files{{"f", {text}}};
  if (!error_of([&] { apply_patch(files, patch, "test"); }).empty()) return std::nullopt;
  return files["f"].content;
}

}  // namespace

TEST_CASE("a patch whose lines have moved applies as GNU patch applies it") {
  const TempFolder folder;
  std::mt19937 random(2026);
  int applied = 0;
  for (int round = 0; round < 600; ++round) {
    const std::string before = mutated("", random, 10 + random() % 90);
    const std::string moved = mutated(before, random, random() % 6);
    sync_tree(
        {{"a/f", {before}}, {"b/f", {mutated(before, random, 1 + random() % 4)}}, {"f", {moved}}},
        folder.path());
    const std::string patch = run({.argv = {"diff", round % 4 == 0 ? "-U1" : "-U3", "a/f", "b/f"},
                                   .folder = folder.path()})
                                  .output;
    if (patch.empty()) continue;
    write_file(folder.path() / "p", patch);
    const bool gnu_ok =
        run({.argv = {"patch", "-p1", "--forward", "-i", "p"}, .folder = folder.path()}).ok();
    INFO("round " << round << "\n" << patch << "onto\n" << moved);
    REQUIRE(patched(moved, patch).value_or("refused") ==
            (gnu_ok ? read_file(folder.path() / "f") : "refused"));
    applied += gnu_ok ? 1 : 0;
  }
  CHECK(applied > 300);
}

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
