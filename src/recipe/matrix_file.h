#pragma once

#include "recipe/options.h"

namespace apexbuild {

// One wheel of a matrix: a value for each axis that the file uses.
struct Cell {
  StringMap values;

  [[nodiscard]] std::string name() const;
  // The same build as flags, for a CI's own matrix.
  [[nodiscard]] Strings flags() const;
  // `options` with this cell's values in place.
  [[nodiscard]] Options applied_to(Options options) const;
};
using Cells = std::vector<Cell>;

Cells load_matrix(const Path& file);

// Part "I/N" of `cells`. Cells that differ only in Python share objects, and stay together.
Cells take_shard(const Cells& cells, const std::string& shard);

}  // namespace apexbuild
