#pragma once

#include "os/tree.h"

namespace apexbuild {

struct Hunk {
  struct Line {
    char mark;         // ' ', '-' or '+'.
    std::string text;  // With its line ending, if it has one.
  };

  std::size_t old_start = 0;  // From 0; with no old lines, where the new ones go.
  std::size_t new_start = 0;
  std::vector<Line> lines;
};

struct FileChange {
  std::string old_name;  // As written, with its leading folder.
  std::string new_name;
  bool creates = false;
  bool deletes = false;
  bool renames = false;
  bool copies = false;
  std::optional<File::Kind> kind;
  std::vector<Hunk> hunks;
};

// Reads a unified diff as git or `diff -Nur` writes it. `name` is for messages.
std::vector<FileChange> parse_patch(std::string_view text, const std::string& name);

}  // namespace apexbuild
