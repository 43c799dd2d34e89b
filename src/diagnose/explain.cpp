#include "diagnose/explain.h"

#include <re2/re2.h>
#include <re2/set.h>

#include <sstream>

#include "base/embedded.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "diagnose/log_reader.h"

namespace apexbuild {

// rules.json has the meaning of each key at its top.
struct LogRule {
  std::string id;
  std::string rank;
  Strings match;
  Strings needs;
  Strings unless;
  std::string message;
  std::string fix;
};
APEXBUILD_JSON(LogRule, id, rank, match, needs, unless, message, fix)

struct LogRules {
  StringMap terms;
  std::map<std::string, Strings> values;
  Strings errors;
  std::string not_errors;
  std::vector<LogRule> rules;
};
APEXBUILD_JSON(LogRules, terms, values, errors, not_errors, rules)

namespace {

const LogRules& log_rules() {
  static const auto rules =
      Json::parse(embedded("src/diagnose/rules.json"), nullptr, true, true).get<LogRules>();
  return rules;
}

std::string with_terms(std::string pattern) {
  for (const auto& [name, term] : log_rules().terms)
    pattern = replace_all(pattern, "<" + name + ">", "(?:" + term + ")");
  return pattern;
}

struct Sighting {
  std::size_t number = 0;
  std::string line;
};

// The first line that matches each pattern. One automaton runs them all in one pass.
class Sightings {
 public:
  explicit Sightings(std::istream& log) : set_(set_options(), RE2::UNANCHORED) {
    const LogRules& all = log_rules();
    for (const auto& [name, patterns] : all.values) watch(patterns);
    for (const auto& rule : all.rules) {
      for (const auto* patterns : {&rule.match, &rule.needs, &rule.unless}) watch(*patterns);
    }
    const std::size_t first_error_pattern = patterns_.size();
    watch(all.errors);
    set_.Compile();
    const Regex not_errors(with_terms(all.not_errors));
    std::vector<int> matched;
    read_log_lines(log, [&](std::string_view raw, std::size_t number) {
      const bool plain =
          std::ranges::all_of(raw, [](char each) { return each >= ' ' && each < 0x7f; }) &&
          !contains(raw, "[0");
      const std::string cleaned = plain ? std::string() : plain_line(raw);
      const std::string_view line = plain ? raw : cleaned;
      if (!set_.Match(line, &matched)) return;
      for (const std::size_t index : matched) {
        if (seen_[index].number != 0 || (index >= first_error_pattern && not_errors.found_in(line)))
          continue;
        seen_[index] = {number, std::string(line)};
      }
    });
  }

  // The earliest of `patterns`, and the pattern itself.
  [[nodiscard]] std::optional<std::pair<Sighting, Regex>> first(const Strings& patterns) const {
    std::optional<std::pair<Sighting, Regex>> earliest;
    for (const auto& pattern : patterns) {
      const Sighting& seen = seen_[std::ranges::find(patterns_, pattern) - patterns_.begin()];
      if (seen.number == 0 || (earliest && earliest->first.number <= seen.number)) continue;
      earliest.emplace(seen, Regex(with_terms(pattern)));
    }
    return earliest;
  }

 private:
  static RE2::Options set_options() {
    RE2::Options options(RE2::Latin1);
    options.set_max_mem(48 * kMiB);
    return options;
  }

  void watch(const Strings& patterns) {
    for (const auto& pattern : patterns) {
      std::string problem;
      if (set_.Add(with_terms(pattern), &problem) < 0)
        throw std::logic_error("rules.json: " + problem);
      patterns_.push_back(pattern);
      seen_.emplace_back();
    }
  }

  RE2::Set set_;
  Strings patterns_;
  std::vector<Sighting> seen_;
};

// Fills each {name|otherwise} with that value, or with `otherwise` if the log does not give it.
std::string fill(std::string text, const StringMap& values) {
  static const Regex slot(R"((\{\w+\|[^}]*\}))");
  for (const auto& whole : slot.capture_all(text)) {
    const auto bar = whole.find('|');
    const auto value = values.find(whole.substr(1, bar - 1));
    const bool known = value != values.end() && !value->second.empty();
    text = replace_all(text, whole,
                       known ? value->second : whole.substr(bar + 1, whole.size() - bar - 2));
  }
  return text;
}

// Enough of a long line to show the match.
std::string excerpt(const Sighting& seen, const Regex& pattern) {
  constexpr std::size_t kBefore = 240;
  constexpr std::size_t kLongest = 600;
  const std::size_t at = seen.line.find(pattern.groups(seen.line).at(0));
  return trim(std::string_view(seen.line).substr(at > kBefore ? at - kBefore : 0, kLongest));
}

}  // namespace

Explanation explain_log(std::istream& log) {
  const Sightings sightings(log);
  StringMap values;
  for (const auto& [name, patterns] : log_rules().values) {
    if (const auto seen = sightings.first(patterns))
      values[name] = seen->second.capture(seen->first.line);
  }

  const Strings ranks{"cause", "symptom", "warning"};
  std::multimap<std::pair<std::ptrdiff_t, std::size_t>, Finding> ranked;
  for (const auto& rule : log_rules().rules) {
    const auto seen = sightings.first(rule.match);
    if (!seen || (!rule.needs.empty() && !sightings.first(rule.needs)) ||
        sightings.first(rule.unless))
      continue;
    const auto& [sighting, pattern] = *seen;
    values["it"] = pattern.capture(sighting.line);
    ranked.emplace(
        std::pair(std::ranges::find(ranks, rule.rank) - ranks.begin(), sighting.number),
        Finding{rule.id, rule.rank == "warning" ? Severity::Warning : Severity::Error,
                fill(rule.message, values), fill(rule.fix, values),
                fmt::format("line {}: {}", sighting.number, excerpt(sighting, pattern))});
  }

  Explanation explanation;
  for (const auto& [order, finding] : ranked) {
    if (!has_finding(explanation.causes, finding.id)) explanation.causes.push_back(finding);
  }
  if (const auto error = sightings.first(log_rules().errors)) {
    explanation.first_error = excerpt(error->first, error->second);
    explanation.first_error_line = error->first.number;
  }
  return explanation;
}

Explanation explain_text(const std::string& log) {
  std::istringstream stream(log);
  return explain_log(stream);
}

void fail_with_log(Exit exit, Finding fallback, const std::string& output) {
  Explanation explanation = explain_text(output);
  const std::string frame = Regex(R"((?s).*File "([^"]*setup\.py", line \d+))").capture(output);
  fallback.evidence =
      explanation.first_error.empty() ? last_lines(output, 8) : explanation.first_error;
  if (!frame.empty())
    fallback.evidence =
        replace_all(Path(frame).filename().string(), "\", line ", ":") + ": " + fallback.evidence;
  explanation.causes.push_back(std::move(fallback));
  sort_by_importance(explanation.causes);
  // Whichever tool met it, a full disk is no fault of the source.
  throw Error(explanation.causes[0].id == "disk-full" ? Exit::Environment : exit,
              explanation.causes);
}

std::string describe_rules() {
  std::map<std::string, std::string> sections;
  for (const auto& rule : log_rules().rules) {
    sections[rule.id] +=
        fmt::format("\n{}\n\nFix: {}\n", fill(rule.message, {}), fill(rule.fix, {}));
  }
  std::string page =
      "# Troubleshooting\n\n"
      "`apexbuild explain LOG` finds these causes in a log, and fills in that log's versions.\n"
      "`apexbuild explain --list` writes this page from `src/diagnose/rules.json`.\n";
  for (const auto& [id, text] : sections) page += "\n## " + id + "\n" + text;
  return page;
}

}  // namespace apexbuild
