#include "compile/source_scan.h"

#include "base/regex.h"
#include "os/files.h"

namespace apexbuild {
namespace {

void scan_file(const Path& file, const std::vector<Path>& own_folders, std::set<Path>& seen,
               SourceScan& scan, int depth = 0) {
  constexpr int kDeepestInclude = 200;  // gcc's own limit.
  scan.computed_include |= depth > kDeepestInclude;
  if (depth > kDeepestInclude) return;
  if (!seen.insert(fs::weakly_canonical(file)).second) return;
  const std::string text = without_comments(read_file_or_empty(file));
  scan.text += text + "\n";
  std::vector<Path> folders{file.parent_path()};
  append(folders, own_folders);
  for (const auto& name : includes_in(text)) {
    const auto folder = std::ranges::find_if(folders, [&](auto& each) {
      std::error_code unusable;
      return fs::is_regular_file(each / name, unusable);
    });
    if (folder == folders.end()) {
      scan.foreign_includes.insert(name);
    } else {
      scan_file(*folder / name, own_folders, seen, scan, depth + 1);
    }
  }
}

}  // namespace

Strings includes_in(const std::string& text) {
  static const Regex include(R"((?m)^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"])");
  return include.capture_all(text);
}

std::set<std::string> words_in(const std::string& text) {
  static const Regex word(R"(([A-Za-z_]\w*))");
  const Strings all = word.capture_all(text);
  return {all.begin(), all.end()};
}

std::string without_comments(const std::string& text) {
  // Literals are matched too, and put back, so that a "//" inside one starts no comment.
  static const Regex comment(R"(("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)')|//[^\n]*|(?s:/\*.*?\*/))");
  return comment.replace_all(text, R"(\1)");
}

SourceScan scan_source(const Path& file, const std::vector<Path>& own_folders) {
  static const Regex computed(R"((?m)^[ \t]*#[ \t]*include[ \t]+[A-Za-z_])");
  static const Regex torch_first(
      R"(^\s*(?:#\s*include\s*<[\w.]+>\s*)*#\s*include\s*[<"]torch/(?:extension|torch)\.h)");
  SourceScan scan;
  std::set<Path> seen;
  scan_file(file, own_folders, seen, scan);
  scan.words = words_in(scan.text);
  scan.computed_include |= computed.found_in(scan.text);
  scan.starts_with_torch = torch_first.found_in(scan.text);
  return scan;
}

}  // namespace apexbuild
