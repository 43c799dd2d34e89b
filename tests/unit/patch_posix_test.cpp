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

}  // namespace apexbuild
