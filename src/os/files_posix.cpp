#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "base/log.h"
#include "os/files.h"
#include "os/interrupt.h"
#include "os/lock.h"

namespace apexbuild {

std::string file_stamp(const Path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return {};
  return fmt::format("{} {}.{} {}.{}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

FolderLock::FolderLock(const Path& folder, Mode mode) {
  fs::create_directories(folder);
  descriptor_ = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) {
    throw fs::filesystem_error("cannot lock", folder,
                               std::error_code(errno, std::generic_category()));
  }
  const int operation = (mode == Mode::Shared ? LOCK_SH : LOCK_EX) | LOCK_NB;
  // Polling keeps the wait open to Ctrl-C. A file system that has no locks fails with another
  // errno.
  for (int tries = 0; flock(descriptor_, operation) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (mode == Mode::ExclusiveIfFree) return;
    if (tries == 20)
      log::info(fmt::format("Waiting for another apexbuild that is using {}", folder));
    throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  held_ = true;
}

FolderLock::~FolderLock() { close(descriptor_); }

}  // namespace apexbuild
