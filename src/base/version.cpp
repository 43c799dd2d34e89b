#include "base/version.h"

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"

namespace apexbuild {

Version::Version(std::string_view text) {
  static const Regex release(R"(^v?(\d{1,9}(?:\.\d{1,9})*))");
  for (const auto& number : split(release.capture(text), "."))
    numbers_.push_back(std::stoi(number));
}

int Version::operator[](std::size_t index) const {
  return index < numbers_.size() ? numbers_[index] : 0;
}

std::string Version::series() const { return fmt::format("{}.{}", (*this)[0], (*this)[1]); }

bool Version::within(const Version& prefix) const {
  for (std::size_t i = 0; i < prefix.numbers_.size(); ++i) {
    if ((*this)[i] != prefix[i]) return false;
  }
  return true;
}

bool Version::satisfies(std::string_view range) const {
  static const Regex clause(R"(^(>=|<|==)(\d+(?:\.\d+)*)$)");
  bool inside = true;
  for (const auto& text : split(range, ", ")) {
    const Strings parts = clause.groups(text);
    if (parts.empty()) {
      fail(Exit::Usage, "bad-recipe", fmt::format(R"("{}" is not a version range.)", range),
           R"(Join >=, < and == clauses with commas, as in ">=2.0,<2.6".)");
    }
    const Version bound(parts[2]);
    inside = inside && (parts[1] == "==" ? within(bound) : (*this < bound) == (parts[1] == "<"));
  }
  return inside;
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  for (std::size_t i = 0; i < std::max(numbers_.size(), other.numbers_.size()); ++i) {
    if ((*this)[i] != other[i]) return (*this)[i] <=> other[i];
  }
  return std::strong_ordering::equal;
}

std::string series_of(std::string_view version) { return Version(version).series(); }

std::string normalize_local_version(std::string_view label) {
  static const Regex word("([a-z0-9]+)");
  static const Regex padded(R"(^0+(\d+)$)");
  Strings segments = word.capture_all(lower(label));
  for (auto& segment : segments) segment = padded.replace_all(segment, R"(\1)");
  return join(segments, ".");
}

}  // namespace apexbuild
