#pragma once

#include <functional>
#include <iosfwd>

#include "base/types.h"

namespace apexbuild {

// Hands over each line of a saved log with its number, in constant memory. A line of more than
// 16 KiB comes in overlapping pieces. PowerShell's UTF-16 is known by its byte-order mark.
void read_log_lines(std::istream& stream,
                    const std::function<void(std::string_view, std::size_t)>& on_line);

// The line as UTF-8 with no colour codes. Chinese Windows and older servers write GBK.
std::string plain_line(std::string_view line);

}  // namespace apexbuild
