// The offsets are those of Microsoft's PE format specification.
#include "wheel/pe.h"

#include <stdexcept>

namespace apexbuild {
namespace {

constexpr std::uint64_t kMostSections = 96;
constexpr std::size_t kLongestName = 1U << 14U;

// Throws std::out_of_range wherever the file points outside itself.
class PeReader {
 public:
  explicit PeReader(std::string_view bytes) : bytes_(bytes), name_budget_(bytes.size() * 2) {}

  PeFile read() {
    const std::uint64_t header = number(0x3C, 4);
    if (!bytes_.starts_with("MZ") || number(header, 4) != 0x4550) throw std::out_of_range("header");
    const std::uint64_t optional = header + 24;
    word_size_ = number(optional, 2) == 0x20B ? 8 : 4;
    section_count_ = std::min(number(header + 6, 2), kMostSections);
    sections_ = optional + number(header + 20, 2);

    const std::uint64_t machine = number(header + 4, 2);
    PeFile file{machine == 0x8664   ? "x86_64"
                : machine == 0x14C  ? "x86"
                : machine == 0xAA64 ? "aarch64"
                                    : "other"};
    const std::uint64_t directories = optional + (word_size_ == 8 ? 112 : 96);
    if (const auto table = number(directories, 4)) file.exports = exports(offset_of(table));
    if (const auto table = number(directories + 8, 4)) file.imports = imports(offset_of(table));
    return file;
  }

 private:
  [[nodiscard]] std::uint64_t number(std::uint64_t offset, std::size_t size) const {
    std::uint64_t value = 0;
    while (size-- > 0) value = value << 8U | static_cast<unsigned char>(bytes_.at(offset + size));
    return value;
  }

  // Tables give addresses in the loaded image, which the sections map to the file.
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t address) const {
    for (std::uint64_t i = 0; i < section_count_; ++i) {
      const std::uint64_t section = sections_ + 40 * i;
      const std::uint64_t inside = address - number(section + 12, 4);
      if (inside < number(section + 16, 4)) return number(section + 20, 4) + inside;
    }
    throw std::out_of_range("address");
  }

  // Tables that all point at the same names could otherwise be far larger than the file.
  void spend(std::size_t amount) {
    if (amount > name_budget_) throw std::out_of_range("names");
    name_budget_ -= amount;
  }

  std::string name_at(std::uint64_t address) {
    const std::string_view rest = bytes_.substr(offset_of(address), kLongestName);
    std::string name(rest.substr(0, rest.find('\0')));
    spend(name.size() + 4);
    return name;
  }

  Strings exports(std::uint64_t table) {
    Strings names;
    for (std::uint64_t i = 0; i < number(table + 24, 4); ++i)
      names.push_back(name_at(number(offset_of(number(table + 32, 4)) + 4 * i, 4)));
    return names;
  }

  std::vector<PeImport> imports(std::uint64_t entry) {
    std::vector<PeImport> libraries;
    for (; number(entry + 12, 4) != 0; entry += 20) {
      PeImport& library = libraries.emplace_back(PeImport{name_at(number(entry + 12, 4))});
      // Some linkers write only the table that the loader overwrites.
      const std::uint64_t table = number(number(entry, 4) != 0 ? entry : entry + 16, 4);
      for (auto at = offset_of(table); number(at, word_size_) != 0; at += word_size_) {
        spend(1);
        const bool by_ordinal = number(at + word_size_ - 1, 1) >= 0x80;
        if (!by_ordinal) library.symbols.push_back(name_at(number(at, 4) + 2));
      }
    }
    return libraries;
  }

  std::string_view bytes_;
  std::size_t name_budget_;
  std::size_t word_size_ = 8;
  std::uint64_t sections_ = 0;
  std::uint64_t section_count_ = 0;
};

}  // namespace

std::optional<PeFile> read_pe(std::string_view bytes) {
  try {
    return PeReader(bytes).read();
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

}  // namespace apexbuild
