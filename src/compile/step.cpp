#include "compile/step.h"

#include "base/json.h"
#include "base/text.h"
#include "base/timeline.h"
#include "compile/msvc_tools.h"
#include "diagnose/explain.h"
#include "os/files.h"
#include "os/process.h"
#include "os/state.h"
#include "os/system.h"

namespace apexbuild {

APEXBUILD_JSON(Step, kind, output, full_command, msvc, lean_command, lean_failed, launcher,
               speed_flags, yields)
APEXBUILD_JSON(StepResult, ok, lean, cached, out_of_memory, start, seconds, peak_memory, output)

namespace {

void attempt(const Step& step, const Strings& command, StepResult& result) {
  const Path statistics = step.output + ".stats";
  remove_tree(statistics);
  Strings argv = step.launcher;
  append(argv, step.msvc ? with_response_file(command, step.output + ".rsp") : command);
  append(argv, step.speed_flags);
  Outcome outcome = run({.argv = argv, .environment = {{"CCACHE_STATSLOG", statistics.string()}}});
  if (step.msvc && step.kind != Step::Kind::Link)
    write_file(step.output + ".d", take_depfile(outcome.output, step.output));
  result.ok = outcome.ok();
  result.cached = contains(read_file_or_empty(statistics), "_cache_hit");
  result.peak_memory = outcome.peak_memory;
  result.output = outcome.output;
  if (result.ok) return;

  result.out_of_memory =
      outcome.killed() || has_finding(explain_text(outcome.output).causes, "out-of-memory");
  result.output += fmt::format("{} {}\n", command[0], outcome.describe());
}

}  // namespace

void write_step(const Path& file, const Step& step) { write_file(file, dump(step)); }

bool run_step(const Path& file) {
  const auto step = Json::parse(read_file(file)).get<Step>();
  if (step.yields) lower_own_priority();
  StepResult result{.start = now_seconds()};
  const bool try_lean = !step.lean_command.empty() && !path_exists(step.lean_failed);
  if (try_lean) attempt(step, step.lean_command, result);
  result.lean = result.ok;
  if (!result.ok && !result.out_of_memory) {
    const std::string lean_output = result.output;
    if (step.kind == Step::Kind::Header) {
      // The compiler passes over an empty one, and the files that wanted it fall back themselves.
      write_file(step.output, "");
      result.ok = true;
    } else {
      attempt(step, step.full_command, result);
      // A full disk says nothing about the headers.
      if (result.ok && try_lean && !has_finding(explain_text(lean_output).causes, "disk-full"))
        write_file(step.lean_failed, lean_output);
    }
  }
  result.seconds = now_seconds() - result.start;
  if (result.ok) write_file(step.output + ".stamp", file_stamp(step.output));
  write_state(step.output + ".result", result);
  return result.ok;
}

bool output_is_intact(const Path& tree, const Step& step) {
  return read_file_or_empty(tree / (step.output + ".stamp")) == file_stamp(tree / step.output);
}

std::optional<StepResult> take_step_result(const Path& tree, const Step& step) {
  const Path file = tree / (step.output + ".result");
  const Json result = read_state(file);
  remove_tree(file);
  return result.is_object() ? std::optional(result.get<StepResult>()) : std::nullopt;
}

}  // namespace apexbuild
