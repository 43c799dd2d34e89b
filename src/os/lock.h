#pragma once

#include "base/types.h"

namespace apexbuild {

// An advisory lock on a folder, which it creates. The system releases it however we end.
class FolderLock {
 public:
  enum class Mode : std::uint8_t { Exclusive, Shared, ExclusiveIfFree };

  explicit FolderLock(const Path& folder, Mode mode = Mode::Exclusive);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  [[nodiscard]] bool held() const { return held_; }

 private:
  int descriptor_;
  bool held_ = false;
};

}  // namespace apexbuild
