#include "base/timeline.h"

#include <chrono>
#include <cmath>

#include "base/json.h"
#include "base/log.h"

namespace apexbuild {

double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Timeline::stage(const std::string& name) {
  log::detail("== " + name);
  const double now = now_seconds();
  if (stage_) add({stage_->name, "stage", stage_->start, now - stage_->start});
  stage_ = Span{name, "stage", now};
}

std::string Timeline::trace() const {
  std::vector<Span> spans = spans_;
  if (stage_)
    spans.push_back({stage_->name, "stage", stage_->start, now_seconds() - stage_->start});
  std::ranges::sort(spans, {}, &Span::start);
  Json events = Json::array();
  std::vector<double> row_ends;
  for (const auto& span : spans) {
    std::ptrdiff_t row = 0;
    if (span.category != "stage") {
      auto free = std::ranges::find_if(row_ends, [&](double end) { return end <= span.start; });
      if (free == row_ends.end()) free = row_ends.emplace(free);
      *free = span.start + span.seconds;
      row = 1 + (free - row_ends.begin());
    }
    events.push_back({{"name", span.name},
                      {"cat", span.category},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", row},
                      {"ts", std::llround((span.start - spans[0].start) * 1e6)},
                      {"dur", std::llround(span.seconds * 1e6)}});
  }
  return dump({{"traceEvents", events}});
}

}  // namespace apexbuild
