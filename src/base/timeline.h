#pragma once

#include "base/types.h"

namespace apexbuild {

// Seconds on a clock that every process of this machine shares.
double now_seconds();

struct Span {
  std::string name;
  std::string category;
  double start = 0;
  double seconds = 0;
};

class Timeline {
 public:
  void add(Span span) { spans_.push_back(std::move(span)); }
  // Ends the stage before, and starts this one.
  void stage(const std::string& name);
  // The Chrome trace format: the stages on one row, and the compilers on as many as ran at once.
  [[nodiscard]] std::string trace() const;

 private:
  std::vector<Span> spans_;
  std::optional<Span> stage_;
};

}  // namespace apexbuild
