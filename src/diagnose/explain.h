#pragma once

#include <iosfwd>

#include "base/error.h"

namespace apexbuild {

struct Explanation {
  Findings causes;          // Known causes, the root one first.
  std::string first_error;  // The first line that reports a real error, or "".
  std::size_t first_error_line = 0;
};

// Matches a log against the rules in rules.json.
Explanation explain_log(std::istream& log);
Explanation explain_text(const std::string& log);

// Throws for a tool that failed: the known causes in its `output`, then `fallback` with the first
// real error as its evidence.
[[noreturn]] void fail_with_log(Exit exit, Finding fallback, const std::string& output);

// The troubleshooting page, as Markdown.
std::string describe_rules();

}  // namespace apexbuild
