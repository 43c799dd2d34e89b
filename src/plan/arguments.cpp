#include "plan/arguments.h"

#include "base/regex.h"

namespace apexbuild {

Strings take_option(Strings& command, const Strings& names) {
  Strings kept;
  Strings values;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const auto equals = command[i].find('=');
    if (!has(names, command[i].substr(0, equals))) {
      kept.push_back(command[i]);
    } else if (equals != std::string::npos) {
      values.push_back(command[i].substr(equals + 1));
    } else if (++i < command.size()) {
      values.push_back(command[i]);
    }
  }
  command = std::move(kept);
  return values;
}

Strings take_flags(Strings& command, const std::string& pattern) {
  const Regex wanted(pattern);
  const auto taken = std::stable_partition(command.begin(), command.end(),
                                           [&](auto& each) { return !wanted.found_in(each); });
  Strings flags(taken, command.end());
  command.erase(taken, command.end());
  return flags;
}

void edit_folders(Strings& command,
                  const std::function<std::string(const std::string&, const std::string&)>& edit) {
  static const Regex option("(?s)^(-I|-L|-isystem|/LIBPATH:)(.*)$");
  Strings edited;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const Strings parts = option.groups(command[i]);
    if (parts.empty() || (parts[2].empty() && i + 1 == command.size())) {
      edited.push_back(command[i]);
      continue;
    }
    const std::string folder = edit(parts[1], parts[2].empty() ? command[++i] : parts[2]);
    if (!folder.empty())
      append(edited,
             parts[1] == "-isystem" ? Strings{parts[1], folder} : Strings{parts[1] + folder});
  }
  command = std::move(edited);
}

Strings include_folders(Strings command) {
  Strings folders;
  edit_folders(command, [&](const std::string& option, const std::string& folder) {
    if (option == "-I" || option == "-isystem") folders.push_back(folder);
    return folder;
  });
  return folders;
}

}  // namespace apexbuild
