#pragma once

#include "compile/step.h"

namespace apexbuild {

// The time and memory that each file took in earlier builds on this machine.
class History {
 public:
  explicit History(Path file);

  [[nodiscard]] std::optional<double> seconds(const Step& step) const;
  // Measured, or else what a file of its kind usually takes.
  [[nodiscard]] std::uint64_t memory(const Step& step) const;
  void add(const Step& step, const StepResult& result);
  void save() const;

 private:
  Path file_;
  std::map<std::string, std::pair<double, std::uint64_t>> costs_;
};

// As many jobs as there are cores, while the hungriest steps all fit in `memory` at once.
int fit_jobs(std::vector<std::uint64_t> step_memory, int cores, std::uint64_t memory);

}  // namespace apexbuild
