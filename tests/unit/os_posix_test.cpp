#include "helpers.h"
#include "os/files.h"
#include "os/system.h"
#include "os/tree.h"

namespace apexbuild {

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

}  // namespace apexbuild
