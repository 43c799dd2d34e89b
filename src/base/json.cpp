#include "base/json.h"

namespace apexbuild {

Json parse_json(std::string_view text) {
  constexpr int kMostLevels = 32;
  if (text.size() > kMostJsonBytes) throw std::runtime_error("It is larger than 64 MiB");
  // The library copies and prints values by recursion, so depth is judged before it sees them.
  int levels = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char each = text[at];
    at += quoted && each == '\\' ? 1 : 0;
    quoted = quoted != (each == '"');
    if (quoted) continue;
    levels += each == '[' || each == '{' ? 1 : each == ']' || each == '}' ? -1 : 0;
    if (levels > kMostLevels) throw std::runtime_error("It nests deeper than 32 levels");
  }
  return Json::parse(text);
}

Json parse_versioned(std::string_view text, int format) {
  Json json = parse_json(text);
  if (json.at("format") != format)
    throw std::runtime_error(fmt::format("Its format is {:.20}", json["format"].dump()));
  return json;
}

}  // namespace apexbuild
