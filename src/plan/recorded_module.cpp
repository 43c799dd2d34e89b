#include "plan/recorded_module.h"

#include <set>

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "os/files.h"
#include "plan/arguments.h"

namespace apexbuild {
namespace {

// cl takes a dash as well as a slash, so what the later stages read gets gcc's spelling.
Strings in_gcc_spelling(const Strings& command) {
  static const Regex option("^[/-](Fo|Tp|Tc|I|D|c$|showIncludes$)(.*)");
  Strings spelled;
  for (const auto& argument : command) {
    const Strings parts = option.groups(argument);
    if (parts.empty()) {
      spelled.push_back(argument);
    } else if (parts[1] == "Fo") {
      append(spelled, {"-o", parts[2]});
    } else if (parts[1] != "showIncludes") {
      spelled.push_back(parts[1].starts_with('T') ? parts[2] : "-" + argument.substr(1));
    }
  }
  return spelled;
}

Compile read_compile(Strings command, const Path& tree) {
  if (!has(command, "-o")) command = in_gcc_spelling(command);
  Compile compile{.object = take_option(command, {"-o"}).at(0)};
  take_option(command, {"-MF", "--dependency-output"});
  take_flags(command, "^(-c|-MMD|-MD|--generate-dependencies-with-compile)$");
  static const Regex source_name(R"(^[^-].*\.(c|cc|cpp|cxx|C|cu)$)");
  const auto source = std::find_if(command.begin() + 1, command.end(),
                                   [](auto& each) { return source_name.found_in(each); });
  if (source == command.end()) {
    fail(Exit::Build, "unsupported-build-step",
         "setup.py runs a step that is neither a C, C++ or CUDA compile nor a link.",
         "apexbuild cannot build separately linked device code or other languages; use pip for "
         "this package.",
         shell_join(command));
  }
  const Path path = (tree / *source).lexically_normal();
  compile.source = (is_inside(path, tree) ? path.lexically_relative(tree) : path).generic_string();
  compile.language = source->ends_with(".cu")  ? Language::Cuda
                     : source->ends_with(".c") ? Language::C
                                               : Language::Cxx;
  command.erase(source);
  compile.command = std::move(command);
  return compile;
}

// setup.py may list its sources in the file system's order, which would change the bytes.
void sort_objects(Module& module, const Path& tree) {
  std::ranges::sort(module.compiles, {}, &Compile::source);
  std::set<Path> objects;
  for (const auto& compile : module.compiles)
    objects.insert((tree / compile.object).lexically_normal());
  auto next = module.compiles.begin();
  for (auto& argument : module.link) {
    if (next != module.compiles.end() && objects.contains((tree / argument).lexically_normal()))
      argument = next++->object;
  }
}

}  // namespace

void read_commands(Module& module, const std::vector<Strings>& commands, const Path& tree) {
  for (const auto& command : commands) {
    if (has(command, "-c") || has(command, "/c") || has(command, "-dlink")) {
      module.compiles.push_back(read_compile(command, tree));
    } else {
      module.link = command;
      take_option(module.link, {"-o"});
      take_flags(module.link, "^/(OUT|IMPLIB):");
    }
  }
  if (module.link.empty()) {
    fail(Exit::Build, "extensions-not-built",
         fmt::format("setup.py declares {} but never links it.", module.name),
         "The log has what setup.py printed. A module that it builds by other means, such as "
         "CMake, needs pip.");
  }
  sort_objects(module, tree);
}

}  // namespace apexbuild
