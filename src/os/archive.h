#pragma once

#include "base/error.h"
#include "os/tree.h"

namespace apexbuild {

// The same files, order and `time` give the same bytes. Names that begin with `last` go at the end.
void write_zip(const Path& archive, const Tree& files, std::int64_t time,
               const std::string& last = {});

// The entries whose names match `pattern`. A damaged archive, or one with a name that would leave
// its folder, fails with `exit`.
Tree read_zip(const Path& archive, Exit exit, const std::string& pattern = "");

}  // namespace apexbuild
