#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#include <iostream>
#include <thread>

#include "base/text.h"
#include "os/files.h"
#include "os/lock.h"
#include "os/process.h"

namespace apexbuild {
namespace {

// The process tests start this program again, since no other is on every system.
int act_as_child(const Strings& words) {
  const std::string& action = words.at(1);
  if (action == "echo")
    std::cout << join({words.begin() + 2, words.end()}, "|") << get_env("APEXBUILD_WORD");
  if (action == "parent")
    run({.argv = {own_executable().string(), "--child", "hold", words.at(2)}});
  if (action == "hold") {
    const FolderLock lock(words.at(2));
    write_file(Path(words.at(2)) / "held", "");
    const std::string memory(400 * kMiB, 'x');
    std::this_thread::sleep_for(std::chrono::hours(1));
    return memory.back();
  }
  return action == "fail" ? 3 : 0;
}

}  // namespace
}  // namespace apexbuild

int main(int argc, char** argv) {
  const apexbuild::Strings words = apexbuild::own_arguments(argc, argv);
  if (!words.empty() && words[0] == "--child") return apexbuild::act_as_child(words);
  return Catch::Session().run(argc, argv);
}
