#pragma once

#include <functional>

#include "base/types.h"

namespace apexbuild {

std::string read_file(const Path& file);
// "" for a file that cannot be read, such as an optional one under /proc.
std::string read_file_or_empty(const Path& file);
// For a file that the user named. Refuses one of more than `most_mib`, and does not read it all.
std::string read_input(const Path& file, std::uint64_t most_mib);

// Readers see the old content or the new, never a part. Creates the folders above it.
void write_file(const Path& file, std::string_view content, bool executable = false);
// Keeps the time of a file that is already right, so that Ninja does not rebuild from it.
void write_if_changed(const Path& file, std::string_view content, bool executable = false);
void replace_symlink(const Path& link, const Path& target);
// fs::rename and fs::remove_all, as they would have to be to work on Windows.
void move_path(const Path& from, const Path& to);
void remove_tree(const Path& path);
// Removes the temporary files that a killed run left directly in `folder`.
void remove_abandoned(const Path& folder);

// False too for a path that this user may not look at.
bool path_exists(const Path& path);
// In no order. Throws if the folder cannot be read.
std::vector<Path> entries_of(const Path& folder);
// Calls `visit` for all that is below `folder`, and enters each real folder that it answers true
// for.
void walk(const Path& folder,
          const std::function<bool(const Path&, const fs::file_status&)>& visit);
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
