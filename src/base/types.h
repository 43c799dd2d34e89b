#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace apexbuild {

namespace fs = std::filesystem;
using Path = fs::path;
using Strings = std::vector<std::string>;
using StringMap = std::map<std::string, std::string>;

#ifdef _WIN32
constexpr bool kWindows = true;
#else
constexpr bool kWindows = false;
#endif

constexpr std::uint64_t kMiB = 1ULL << 20U;
constexpr std::uint64_t kGiB = 1ULL << 30U;

template <typename Range, typename Value>
bool has(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <typename T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

inline void append_new(Strings& to, const std::string& value) {
  if (!has(to, value)) to.push_back(value);
}

}  // namespace apexbuild

template <>
struct fmt::formatter<std::filesystem::path> : fmt::formatter<fmt::string_view> {
  template <typename Context>
  auto format(const std::filesystem::path& path, Context& context) const {
    return fmt::formatter<fmt::string_view>::format(path.string(), context);
  }
};
