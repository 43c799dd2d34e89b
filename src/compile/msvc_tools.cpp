#include "compile/msvc_tools.h"

#include "base/regex.h"
#include "base/text.h"
#include "diagnose/log_reader.h"
#include "os/files.h"

namespace apexbuild {

Strings with_response_file(const Strings& command, const Path& file) {
  constexpr std::size_t kLongestCommand = 30000;
  if (windows_join(command).size() < kLongestCommand) return command;
  // The mark makes the tools read UTF-8. link wants lines of less than 128 KiB.
  std::string text = "\xEF\xBB\xBF";
  for (std::size_t i = 1; i < command.size(); ++i) text += windows_join({command[i]}) + "\r\n";
  write_file(file, text);
  return {command[0], "@" + file.string()};
}

std::string take_depfile(std::string& output, const std::string& target) {
  static const Regex note(R"(^[^:]+: ?[^:]+: +(.+?)\s*$)");
  static const Regex special("[ #]");
  std::string depfile = target + ":";
  std::string rest;
  for (const auto line : lines_with_endings(output)) {
    const std::string header = note.capture(plain_line(line));
    if (header.empty() || !path_exists(header)) {
      rest += line;
      continue;
    }
    const std::string name = replace_all(replace_all(header, "\\", "/"), "$", "$$");
    depfile += " " + special.replace_all(name, R"(\\\0)");
  }
  output = std::move(rest);
  return depfile + "\n";
}

}  // namespace apexbuild
