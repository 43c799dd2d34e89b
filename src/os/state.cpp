#include "os/state.h"

#include "base/hash.h"
#include "base/json.h"
#include "os/files.h"

namespace apexbuild {
namespace {

// Raise it when the meaning of any state file changes.
constexpr int kStateFormat = 1;

std::string seal_of(std::string_view text) {
  return fmt::format("{} {}\n", kStateFormat, short_hash(text));
}

}  // namespace

void write_state(const Path& file, const Json& state) {
  const std::string text = dump(state);
  write_file(file, seal_of(text) + text);
}

Json read_state(const Path& file) {
  const std::string sealed = read_file_or_empty(file);
  const std::string_view text = std::string_view(sealed).substr(sealed.find('\n') + 1);
  return sealed.starts_with(seal_of(text)) ? Json::parse(text) : Json();
}

}  // namespace apexbuild
