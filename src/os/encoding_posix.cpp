#include <iconv.h>

#include <array>

#include "os/encoding.h"

#include "base/text.h"
#include "os/files.h"
#include "os/process.h"

namespace apexbuild {

#ifdef APEXBUILD_STATIC
namespace {

// Our iconv would load the host's module for GBK, which is for another glibc and aborts. So the
// host's own iconv program gives the table, once: a line for each pair of bytes.
std::string from_gbk(std::string_view bytes) {
  static const std::string table = [] {
    std::string pairs;
    for (int code = 0x8000; code <= 0xFFFF; ++code)
      pairs +=
          {static_cast<char>(code >> 8), static_cast<char>(std::max(0x40, code & 0xFF)), ' ', '\n'};
    const TempFolder folder;
    write_file(folder.path() / "pairs", pairs);
    return run({.argv = {"iconv", "-cs", "-fGBK", "-tUTF-8", "pairs"}, .folder = folder.path()})
        .output;
  }();
  static const auto lines = lines_with_endings(table);
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const auto first = static_cast<unsigned char>(bytes[at]);
    if (first < 0x80) {
      text += bytes[at];
    } else if (++at < bytes.size() && lines.size() == 0x8000) {
      text += trim(lines[(first - 0x80) * 256 + static_cast<unsigned char>(bytes[at])]);
    }
  }
  return text;
}

}  // namespace
#endif

std::string to_utf8(std::string bytes, Encoding encoding) {
#ifdef APEXBUILD_STATIC
  if (encoding == Encoding::Gb18030) return from_gbk(bytes);
#endif
  // UCS-2 is inside glibc, where UTF-16 is a module that the static binary may not find.
  constexpr std::array kNames{"UTF-8", "UCS-2LE", "UCS-2BE", "GB18030"};
  iconv_t converter = iconv_open("UTF-8//IGNORE", kNames.at(static_cast<std::size_t>(encoding)));
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return bytes;
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace apexbuild
