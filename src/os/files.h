#pragma once

#include "base/json_fwd.h"
#include "base/types.h"

namespace apexbuild {

std::string read_file(const Path& file);
// "" for a file that cannot be read, such as an optional one under /proc.
std::string read_file_or_empty(const Path& file);
// For our own state files: null when it is missing or damaged, so that the work is simply redone.
Json read_state(const Path& file);

// Readers see the old content or the new, never a part. Creates the folders above it.
void write_file(const Path& file, std::string_view content, bool executable = false);
// Keeps the time of a file that is already right, so that Ninja does not rebuild from it.
void write_if_changed(const Path& file, std::string_view content, bool executable = false);
void replace_symlink(const Path& link, const Path& target);

// False too for a path that this user may not look at.
bool path_exists(const Path& path);
// The entries whose names match `pattern`, sorted; none if the folder cannot be read.
std::vector<Path> list_folder(const Path& folder, const std::string& pattern = "");
std::uint64_t disk_usage(const Path& path);
bool is_inside(const Path& path, const Path& folder);
// Whether a name from a patch, a recipe or an archive stays inside the folder it is joined to.
bool is_safe_relative(std::string_view name);

// Changes whenever the file does, even if its date is set back. "" when it is missing.
std::string file_stamp(const Path& file);
// The first of `stamps` (path to stamp) that no longer holds.
std::optional<std::string> first_changed(const StringMap& stamps);

class TempFolder {
 public:
  explicit TempFolder(const Path& parent = fs::temp_directory_path());
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace apexbuild
