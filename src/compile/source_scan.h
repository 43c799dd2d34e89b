#pragma once

#include <set>

#include "base/types.h"

namespace apexbuild {

// What a source file and its own headers mention. It is read as text, with every #if taken, so it
// can only see too much.
struct SourceScan {
  std::string text;  // All of it, with no comments.
  std::set<std::string> words;
  std::set<std::string> foreign_includes;  // Those found in none of its own folders.
  bool computed_include = false;           // #include MACRO
  // Nothing but includes of system headers comes before torch, so torch may as well come first.
  bool starts_with_torch = false;
};

SourceScan scan_source(const Path& file, const std::vector<Path>& own_folders);

Strings includes_in(const std::string& text);
std::set<std::string> words_in(const std::string& text);
std::string without_comments(const std::string& text);

}  // namespace apexbuild
