#include "compile/lean.h"

#include "base/embedded.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "os/files.h"

namespace apexbuild {

struct Narrowing {
  std::string unless;
  Strings includes;
  std::vector<Strings> edits;
};
APEXBUILD_JSON(Narrowing, unless, includes, edits)

struct LeanRules {
  Strings umbrellas;
  std::map<std::string, Narrowing> narrowed;
  StringMap on_demand;
};
APEXBUILD_JSON(LeanRules, umbrellas, narrowed, on_demand)

namespace {

const LeanRules& lean_rules() {
  static const auto rules =
      Json::parse(embedded("src/compile/lean.json"), nullptr, true, true).get<LeanRules>();
  return rules;
}

template <typename Headers>
std::string header_including(const Headers& headers) {
  std::string text = "#pragma once\n";
  for (const auto& header : headers) text += fmt::format("#include <{}>\n", header);
  return text;
}

bool any_word_matches(const SourceScan& scan, const std::string& pattern) {
  const Regex wanted(pattern);
  return std::ranges::any_of(scan.words, [&](auto& word) { return wanted.found_in(word); });
}

// torch::empty is not at::empty, yet means that if torch's own is not declared.
bool may_call_torch_function(const std::string& text) {
  static const Regex member(R"(\btorch\s*::\s*(\w*\s*(?:::)?))");
  static const Regex harmless(R"(^(k[A-Z]|[A-Z][a-z]|optional\b|nullopt\b|\w+\s*::))");
  static const Regex whole_namespace(R"(namespace\s+torch\b|=\s*(::)?torch\s*;)");
  return whole_namespace.found_in(text) ||
         std::ranges::any_of(member.capture_all(text),
                             [](auto& name) { return !harmless.found_in(name); });
}

// A macro that is not defined reads as 0 in an #if, with no error. One may get there through the
// source's own macros, so those are followed.
std::set<std::string> words_in_conditions(const std::string& text) {
  static const Regex condition(R"((?m)^[ \t]*#[ \t]*(?:if|elif|ifdef|ifndef)\b((?:.*\\\r?\n)*.*))");
  static const Regex definition(R"((?m)^[ \t]*#[ \t]*define[ \t]+((?:.*\\\r?\n)*.*))");
  std::set<std::string> words = words_in(join(condition.capture_all(text), "\n"));
  const Strings definitions = definition.capture_all(text);
  for (std::size_t known = 0; known != words.size();) {
    known = words.size();
    for (const auto& each : definitions) {
      if (words.contains(each.substr(0, each.find_first_of("( \t")))) words.merge(words_in(each));
    }
  }
  return words;
}

}  // namespace

Narrower::Narrower(const Strings& torch_include_folders) : folders_(torch_include_folders) {
  std::set<Path> seen;
  index_full_headers("torch/extension.h", seen);
}

std::optional<Path> Narrower::find(const std::string& header) const {
  for (const auto& folder : folders_) {
    if (fs::is_regular_file(Path(folder) / header)) return Path(folder) / header;
  }
  return std::nullopt;
}

void Narrower::index_full_headers(const std::string& header, std::set<Path>& seen) {
  static const Regex caster(
      R"(struct\s+(type_caster|polymorphic_type_hook)\s*<|(?m)^PYBIND11_(DECLARE_HOLDER_TYPE|MAKE_OPAQUE))");
  static const Regex macro(R"((?m)^[ \t]*#[ \t]*define[ \t]+(\w+))");
  static const Regex own(R"(^(torch|ATen|c10|caffe2|pybind11)/)");
  // The operators' headers are thousands, and hold only declarations.
  if (header.starts_with("ATen/ops/")) return;
  const auto file = own.found_in(header) ? find(header) : std::nullopt;
  if (!file || !seen.insert(*file).second) return;
  const std::string text = read_file(*file);
  if (caster.found_in(text)) caster_headers_.insert(header);
  if (header.ends_with("-math.h")) math_headers_.insert(header);
  for (const auto& name : macro.capture_all(text)) {
    // Reserved names, such as __func__, are defined there only for compilers that lack them.
    if (!name.starts_with('_') && !header.starts_with("pybind11/"))
      macro_headers_.emplace(name, header);
  }
  for (const auto& name : includes_in(text)) index_full_headers(name, seen);
}

std::set<std::string> Narrower::operator_headers(const std::string& text) const {
  static const Regex qualified(R"(\b(?:at|torch)\s*::\s*(\w+))");
  static const Regex called(R"((?:^|[^.>\w])(\w+)\s*\()");
  static const Regex opens_namespace(R"(namespace\s+(at|torch)\b)");
  static const Regex variant("(_symint)?(_outf?|_)?$");
  Strings names = qualified.capture_all(text);
  if (opens_namespace.found_in(text)) append(names, called.capture_all(text));
  std::set<std::string> headers;
  for (const auto& name : std::set<std::string>(names.begin(), names.end())) {
    const std::string header = fmt::format("ATen/ops/{}.h", variant.replace_all(name, ""));
    if (find(header)) headers.insert(header);
  }
  return headers;
}

std::string Narrower::uses_header(const SourceScan& scan) const {
  std::string text = scan.text;
  for (const auto& name : scan.foreign_includes) {
    const auto file = lean_rules().narrowed.contains(name) ? std::nullopt : find(name);
    if (file && contains(read_file(*file), "<ATen/ATen.h>"))
      text += without_comments(read_file(*file));
  }
  std::set<std::string> headers = operator_headers(text);
  std::set<std::string> words = scan.words;
  for (const auto& header : headers)
    words.merge(words_in(without_comments(read_file(find(header).value()))));
  for (const auto& [word, header] : lean_rules().on_demand) {
    if (words.contains(word)) headers.insert(header);
  }
  for (const auto& word : words_in_conditions(scan.text)) {
    if (macro_headers_.contains(word)) headers.insert(macro_headers_.at(word));
  }
  if (may_call_torch_function(scan.text))
    headers.insert("torch/csrc/autograd/generated/variable_factories.h");
  return header_including(headers);
}

Tree Narrower::narrowed_headers(const SourceScan& scan, bool needs_python) const {
  Tree headers;
  for (auto [name, narrowing] : lean_rules().narrowed) {
    const auto real = find(name);
    if (!real || (!narrowing.unless.empty() && any_word_matches(scan, narrowing.unless))) continue;
    if (name == "ATen/ATen.h")
      narrowing.includes.insert(narrowing.includes.begin() + 1, math_headers_.begin(),
                                math_headers_.end());
    std::string text =
        narrowing.edits.empty() ? header_including(narrowing.includes) : read_file(*real);
    for (const auto& edit : narrowing.edits) text = Regex(edit.at(0)).replace_all(text, edit.at(1));
    headers[name] = {text};
  }
  Strings umbrella{"torch/types.h"};
  if (needs_python) {
    umbrella.emplace_back("torch/csrc/utils/pybind.h");
    umbrella.insert(umbrella.end(), caster_headers_.begin(), caster_headers_.end());
  }
  for (const char* name : {"torch/extension.h", "torch/torch.h", "torch/all.h", "torch/python.h"}) {
    headers[name] = {header_including(umbrella)};
  }
  return headers;
}

std::optional<LeanHeaders> Narrower::narrow(const SourceScan& scan) const {
  // Any other part of torch may count on the umbrellas for functions that have a twin in at::.
  const bool unknown_torch = std::ranges::any_of(scan.foreign_includes, [](auto& name) {
    return name.starts_with("torch/") && !has(lean_rules().umbrellas, name);
  });
  if (unknown_torch || scan.computed_include || !find("ATen/ops/empty.h")) return std::nullopt;
  const bool needs_python =
      any_word_matches(scan, R"(^(py|pybind11|Python|PYBIND11_\w+|_?P[yY][A-Z_]\w*|THP\w+)$)");
  return LeanHeaders{narrowed_headers(scan, needs_python), uses_header(scan), needs_python};
}

}  // namespace apexbuild
