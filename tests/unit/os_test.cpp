#include "helpers.h"
#include "os/archive.h"
#include "os/cache.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"

namespace apexbuild {

TEST_CASE("a process gets its arguments untouched, and its end is told") {
  CHECK(run({.argv = {"printf", "%s", "$(x) 'y'"}}).output == "$(x) 'y'");
  CHECK(run({.argv = {"sh", "-c", "exit 3"}}).describe() == "exited with code 3");
  CHECK(run({.argv = {"/absent"}}).end == Outcome::End::NotStarted);
  CHECK(run({.argv = {"sh", "-c", "sleep 600 & wait"}, .timeout_seconds = 0.1}).end ==
        Outcome::End::TimedOut);
}

TEST_CASE("a cgroup's limits count") {
  const TempFolder root;
  const bool v2 = GENERATE(true, false);
  const Tree files = v2 ? Tree{{"proc/self/cgroup", {"0::/a/b\n"}},
                               {"sys/fs/cgroup/a/cpu.max", {"50000 100000\n"}},
                               {"sys/fs/cgroup/a/b/cpu.max", {"max 100000\n"}},
                               {"sys/fs/cgroup/a/memory.max", {"3000\n"}},
                               {"sys/fs/cgroup/a/memory.stat", {"anon 1000\nfile 1500\n"}}}
                        : Tree{{"proc/self/cgroup", {"2:cpu,cpuacct:/a\n1:memory:/a\n"}},
                               {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", {"100000\n"}},
                               {"sys/fs/cgroup/cpu/cpu.cfs_period_us", {"100000\n"}},
                               {"sys/fs/cgroup/memory/memory.limit_in_bytes", {"2000\n"}}};
  sync_tree(files, root.path());
  setenv("APEXBUILD_SYSTEM_ROOT", root.path().c_str(), 1);
  CHECK(usable_cores() == 1);
  CHECK(usable_memory() == 2000);
  unsetenv("APEXBUILD_SYSTEM_ROOT");
}

TEST_CASE("a tree cannot be written through a link or outside its folder") {
  const TempFolder folder;
  const auto refused = [&](const Tree& files) {
    return error_of([&] { sync_tree(files, folder.path() / "tree"); }).starts_with("unsafe-path");
  };
  CHECK(refused({{"../x", {}}}));
  CHECK(refused({{"/x", {}}}));
  CHECK(refused({{"link", {"..", File::Kind::Symlink}}, {"link/x", {}}}));
  sync_tree({{"link", {"..", File::Kind::Symlink}}}, folder.path() / "tree");
  sync_tree({{"link/x", {}}}, folder.path() / "tree");
  CHECK_FALSE(path_exists(folder.path() / "x"));
}

TEST_CASE("an archive keeps contents and modes, and a flipped byte is noticed") {
  const TempFolder folder;
  const Path zip = folder.path() / "a.zip";
  const Tree files{
      {"a.whl", {"stored as it is"}}, {"empty", {}}, {"中/run", {"x", File::Kind::Executable}}};
  write_zip(zip, files, 0);
  CHECK(read_zip(zip, Exit::Usage) == files);
  write_file(zip, replace_all(read_file(zip), "as it is", "as it IS"));
  CHECK(contains(error_of([&] { read_zip(zip, Exit::Usage); }), "a.whl is damaged"));
}

TEST_CASE("an interrupted install is never taken for a whole one") {
  const TempFolder folder;
  const Cache cache(folder.path());
  CHECK_THROWS(cache.install_once("envs", "x", [](const Path& at) {
    write_file(at / "half", "");
    throw std::runtime_error("interrupted");
  }));
  CHECK_FALSE(cache.installed("envs", "x"));
  const Path whole =
      cache.install_once("envs", "x", [](const Path& at) { write_file(at / "whole", ""); });
  CHECK_FALSE(path_exists(whole / "half"));
  CHECK(cache.installed("envs", "x") == whole);
}

}  // namespace apexbuild
