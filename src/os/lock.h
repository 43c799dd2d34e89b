#pragma once

#include <memory>

#include "base/types.h"

namespace apexbuild {

// Windows cannot lock a folder, so there the lock is on this file inside it.
inline const std::string kLockFile = ".apexbuild-lock";

// An advisory lock on a folder, which it creates. The system releases it however we end.
class FolderLock {
 public:
  enum class Mode : std::uint8_t { Exclusive, Shared };

  explicit FolderLock(const Path& folder, Mode mode = Mode::Exclusive);

 private:
  // These two differ between systems.
  static std::shared_ptr<void> open(const Path& folder);
  bool try_lock(Mode mode);

  std::shared_ptr<void> handle_;
};

}  // namespace apexbuild
