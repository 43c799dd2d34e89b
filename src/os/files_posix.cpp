#include <dirent.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "os/files.h"
#include "os/lock.h"

namespace apexbuild {

std::string file_stamp(const Path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return {};
  return fmt::format("{} {}.{} {}.{}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::vector<Path> entries_of(const Path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

void move_path(const Path& from, const Path& to) { fs::rename(from, to); }

void remove_tree(const Path& path) { fs::remove_all(path); }

void replace_symlink(const Path& link, const Path& target) {
  fs::create_directories(link.parent_path());
  fs::remove_all(link);
  fs::create_symlink(target, link);
}

std::shared_ptr<void> FolderLock::open(const Path& folder) {
  DIR* opened = opendir(folder.c_str());
  if (opened != nullptr) return {opened, closedir};
  throw fs::filesystem_error("cannot lock", folder, {errno, std::generic_category()});
}

bool FolderLock::try_lock(Mode mode) {
  const int operation = (mode == Mode::Shared ? LOCK_SH : LOCK_EX) | LOCK_NB;
  // A file system that has no locks fails with another errno.
  return flock(dirfd(static_cast<DIR*>(handle_.get())), operation) == 0 || errno != EWOULDBLOCK;
}

}  // namespace apexbuild
