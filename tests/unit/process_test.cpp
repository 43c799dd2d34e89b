#include "os/process.h"

#include <future>

#include "helpers.h"
#include "os/files.h"
#include "os/lock.h"

namespace apexbuild {
namespace {

Strings child(const Strings& words) {
  Strings argv{own_executable().string(), "--child"};
  append(argv, words);
  return argv;
}

}  // namespace

TEST_CASE("a process gets its arguments and variables untouched") {
  const Strings words{"$(x) 'y'", "", "中 文", R"(a\"b)", R"(C:\a b\)", "%PATH% & ^", R"(\\")"};
  Command command{.argv = child({"echo"}), .environment = {{"APEXBUILD_WORD", "词"}}};
  append(command.argv, words);
  CHECK(run(command).output == join(words, "|") + "词");
}

TEST_CASE("how a process ended is told") {
  const TempFolder folder;
  const Strings hold = child({"hold", folder.path().string()});
  CHECK(run({.argv = child({"fail"})}).describe() == "exited with code 3");
  CHECK(run({.argv = {"/absent"}}).end == Outcome::End::NotStarted);
  CHECK(run({.argv = hold, .timeout_seconds = 0.1}).end == Outcome::End::TimedOut);
  CHECK(run({.argv = hold, .timeout_seconds = 60, .memory_limit = 200 * kMiB}).end ==
        Outcome::End::OverMemory);
}

TEST_CASE("a lock holds across processes, and a grandchild ends with its parent") {
  const TempFolder folder;
  std::atomic<bool> cancelled{false};
  auto parent = std::async(
      std::launch::async, run,
      Command{.argv = child({"parent", folder.path().string()}), .cancelled = &cancelled});
  while (!path_exists(folder.path() / "held"))
    REQUIRE(parent.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
  auto locked = std::async(std::launch::async, [&] { const FolderLock lock(folder.path()); });
  CHECK(locked.wait_for(std::chrono::milliseconds(200)) == std::future_status::timeout);
  cancelled = true;
  CHECK(locked.wait_for(std::chrono::seconds(60)) == std::future_status::ready);
}

}  // namespace apexbuild
