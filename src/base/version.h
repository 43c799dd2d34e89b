#pragma once

#include <compare>

#include "base/types.h"

namespace apexbuild {

// The leading numbers of a version. What follows them is ignored on purpose: NVIDIA's
// "2.1.0a0+32f93b1" must count as torch 2.1.0.
class Version {
 public:
  Version() = default;
  explicit Version(std::string_view text);

  // 0 past the last number.
  [[nodiscard]] int operator[](std::size_t index) const;
  [[nodiscard]] std::string series() const;  // "2.1"
  // Whether it begins with the numbers of `prefix`: 2.1.2 is within 2.1.
  [[nodiscard]] bool within(const Version& prefix) const;
  // `range` is like ">=2.0,<2.6"; an empty one holds every version.
  [[nodiscard]] bool satisfies(std::string_view range) const;

  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  std::vector<int> numbers_;
};

std::string series_of(std::string_view version);
// `label` as PEP 440 spells a local version: "25.05" gives "25.5".
std::string normalize_local_version(std::string_view label);

}  // namespace apexbuild
