#pragma once

#include "base/types.h"

namespace apexbuild {

enum class Stream : std::uint8_t { Output = 1, Errors = 2 };

// Whether it is a terminal that shows colours and can redraw a line.
bool is_terminal(Stream stream);
// Makes the standard streams carry bytes as they are, and a console read them as UTF-8.
void prepare_streams();

}  // namespace apexbuild
