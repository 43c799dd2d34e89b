#include "os/lock.h"

#include <thread>

#include "base/log.h"
#include "os/interrupt.h"

namespace apexbuild {

FolderLock::FolderLock(const Path& folder, Mode mode) {
  fs::create_directories(folder);
  handle_ = open(folder);
  // Polling keeps the wait open to Ctrl-C.
  for (int tries = 0; !try_lock(mode); ++tries) {
    if (tries == 20)
      log::info(fmt::format("Waiting for another apexbuild that is using {}", folder));
    throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

}  // namespace apexbuild
