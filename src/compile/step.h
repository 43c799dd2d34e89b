#pragma once

#include "base/types.h"

namespace apexbuild {

// One edge of the graph. Ninja starts each as `apexbuild run-step FILE`, so that no command meets
// a shell, and so that a lean compile can fall back without failing the graph.
struct Step {
  enum class Kind : std::uint8_t { Header, Cxx, Cuda, Link };

  Kind kind = Kind::Cxx;
  std::string label;
  std::string module;
  std::string output;  // Paths are from the tree's root.
  // Other steps' outputs. A source comes through the depfile, since Ninja cannot spell every name.
  Strings inputs;
  Strings full_command;
  bool msvc = false;        // It runs cl or link.
  Strings lean_command;     // Tried first, if there is one.
  std::string lean_failed;  // This file exists once the lean command is known not to compile.
  Strings launcher;         // Neither this nor `speed_flags` changes the output.
  Strings speed_flags;
  bool yields = false;  // Runs at a lower priority than the steps that the build will wait for.
  double estimate = 0;  // Seconds.
};

struct StepResult {
  bool ok = false;
  bool lean = false;
  bool cached = false;
  bool out_of_memory = false;
  double start = 0;
  double seconds = 0;
  std::uint64_t peak_memory = 0;
  std::string output;
};

void write_step(const Path& file, const Step& step);
// Runs the step in `file`, and leaves its result beside its output.
bool run_step(const Path& file);
// Whether its output is still what it wrote. Ninja would trust any file that is new enough.
bool output_is_intact(const Path& tree, const Step& step);
std::optional<StepResult> take_step_result(const Path& tree, const Step& step);

}  // namespace apexbuild
