#include "diagnose/log_reader.h"

#include <istream>

#include "base/regex.h"
#include "os/encoding.h"

namespace apexbuild {
namespace {

constexpr std::size_t kBlock = 1U << 20U;
constexpr std::size_t kLongestLine = 1U << 14U;
constexpr std::size_t kOverlap = 512;

}  // namespace

void read_log_lines(std::istream& stream,
                    const std::function<void(std::string_view, std::size_t)>& on_line) {
  std::string pending;
  Encoding encoding = Encoding::Utf8;
  std::size_t number = 1;
  for (bool first = true; stream; first = false) {
    std::string block(kBlock, '\0');
    block.resize(stream.read(block.data(), kBlock).gcount());
    if (first && block.starts_with("\xFF\xFE")) encoding = Encoding::Utf16Little;
    if (first && block.starts_with("\xFE\xFF")) encoding = Encoding::Utf16Big;
    pending += encoding == Encoding::Utf8 ? block : to_utf8(block, encoding);

    std::string_view rest = pending;
    while (!rest.empty()) {
      const std::string_view window = rest.substr(0, kLongestLine);
      const std::size_t end = window.find('\n');
      if (end != std::string_view::npos) {
        on_line(window.substr(0, end), number++);
        rest.remove_prefix(end + 1);
      } else if (window.size() == kLongestLine) {
        on_line(window, number);
        rest.remove_prefix(kLongestLine - kOverlap);
      } else {
        break;
      }
    }
    pending = std::string(rest);
  }
  if (!pending.empty()) on_line(pending, number);
}

std::string plain_line(std::string_view line) {
  // The second form is a colour code whose escape byte was lost in a paste.
  static const Regex colour(
      R"((?:\x1b|\xe2\x90\x9b|\\x1b|\\033|\^\[)\[[0-9;?]*[a-zA-Z]|\[[0-9;]+m(?:\[K)?|\xef\xbb\xbf|\r+$)");
  std::string text = colour.replace_all(std::string(line), "");
  const bool ascii =
      std::ranges::all_of(text, [](char each) { return static_cast<unsigned char>(each) < 0x80; });
  return ascii || to_utf8(text, Encoding::Utf8) == text ? text : to_utf8(text, Encoding::Gb18030);
}

}  // namespace apexbuild
