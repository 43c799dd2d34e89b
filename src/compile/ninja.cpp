#include "compile/ninja.h"

#include <set>

#include "base/hash.h"
#include "base/json.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "diagnose/explain.h"
#include "os/files.h"
#include "os/process.h"
#include "os/state.h"

namespace apexbuild {
namespace {

std::string ninja_path(const std::string& path) {
  return Regex("[$ :]").replace_all(path, R"($\0)");
}

void write_headers(const Tree& headers, const Path& folder) {
  // Folders are named by content, and a precompiled header inside one must outlive this.
  for (const auto& old : list_folder(folder)) {
    if (subtree(headers, old.filename().string()).empty()) remove_tree(old);
  }
  for (const auto& [name, file] : headers) write_if_changed(folder / name, file.content);
}

void write_graph(const CompileRequest& request) {
  const Path& root = request.workspace.root;
  write_headers(request.graph.headers, root / "lean");
  // On Windows Ninja starts the program itself, and elsewhere through a shell.
  if (!kWindows) replace_symlink(root / "deps/apexbuild", own_executable());
  const std::string self = kWindows
                               ? replace_all(windows_join({own_executable().string()}), "$", "$$")
                               : "../deps/apexbuild";
  for (const auto& [name, target] : request.graph.links)
    replace_symlink(root / "deps" / name, target);
  remove_tree(root / "steps");
  std::string text = fmt::format(
      "builddir = ..\n"
      "rule link\n  command = {0} run-step $step\n  description = $index\n"
      "rule compile\n  command = {0} run-step $step\n  description = $index\n"
      "  depfile = $out.d\n  deps = gcc\n",
      self);
  for (const auto& step : request.graph.steps) {
    // Ninja sees only this name, so it must change whenever the output would.
    const std::string file =
        "steps/" + short_hash(request.salt + dump({step.full_command, step.lean_command}));
    write_step(root / file, step);
    text += fmt::format("build {}: {}", ninja_path(step.output),
                        step.kind == Step::Kind::Link ? "link" : "compile");
    for (const auto& input : step.inputs) text += " " + ninja_path(input);
    text +=
        fmt::format("\n  step = ../{}\n  index = {}\n", file, &step - request.graph.steps.data());
  }
  write_file(root / "build.ninja", text);
}

Outcome run_ninja(const CompileRequest& request, const Strings& arguments,
                  const std::function<void(const Step&)>& on_step = {}) {
  Command command{.argv = {request.ninja, "-f", "../build.ninja"},
                  .folder = request.workspace.tree(),
                  .environment = request.environment};
  append(command.argv, arguments);
  command.environment["NINJA_STATUS"] = "step ";
  command.environment["MAKEFLAGS"] = std::nullopt;
  static const Regex status(R"(^step (\d+)$)");
  if (on_step) {
    command.on_line = [&](std::string_view line) {
      if (const std::string index = status.capture(line); !index.empty())
        on_step(request.graph.steps.at(std::stoul(index)));
    };
  }
  return run(command);
}

void require_success(const Outcome& ninja) {
  if (ninja.ok()) return;
  fail_with_log(Exit::Build,
                {"ninja-failed", Severity::Error, fmt::format("Ninja {}.", ninja.describe()),
                 "The log has its output."},
                ninja.output);
}

std::vector<const Step*> dirty_steps(const CompileRequest& request) {
  std::vector<const Step*> dirty;
  require_success(run_ninja(request, {"-n"}, [&](const Step& step) { dirty.push_back(&step); }));
  return dirty;
}

StringMap dependency_stamps(const CompileRequest& request) {
  const Outcome listing = run_ninja(request, {"-t", "deps"});
  require_success(listing);
  const Strings names = Regex(R"((?m)^    ([^\r\n]+))").capture_all(listing.output);
  const Path& root = request.workspace.root;
  StringMap stamps;
  for (const auto& name : std::set<std::string>(names.begin(), names.end())) {
    // By the folder that a link stands for, so that the stamps outlive the workspace.
    static const Regex through_link(R"(^\.\./deps/(\w+)/(.*))");
    const Strings linked = through_link.groups(name);
    const bool known = !linked.empty() && request.graph.links.contains(linked[1]);
    const Path path = known ? Path(request.graph.links.at(linked[1])) / linked[2]
                            : (request.workspace.tree() / name).lexically_normal();
    if (is_inside(path, root)) continue;
    // Before 1.12 Ninja cuts a name at a quote. What is left names no file, and must never count as
    // unchanged.
    stamps[path.string()] = path_exists(path) ? file_stamp(path) : "unknown";
  }
  return stamps;
}

class ProgressMeter {
 public:
  ProgressMeter(const std::vector<const Step*>& steps, int jobs)
      : total_(steps.size()), jobs_(jobs) {
    for (const Step* step : steps) work_left_ += weight(*step);
    log::progress({0, total_, work_left_ / jobs_});
  }

  void finish(const Step& step, const StepResult& result) {
    work_left_ -= weight(step);
    work_done_ += weight(step);
    seconds_spent_ += result.seconds;
    const std::string note = !result.ok      ? "failed"
                             : result.cached ? "from the cache"
                                             : format_seconds(result.seconds);
    log::progress({++done_, total_, std::max(0.0, work_left_ * seconds_spent_ / work_done_ / jobs_),
                   fmt::format("{} ({})", step.label, note)});
  }

 private:
  static double weight(const Step& step) {
    return step.kind == Step::Kind::Header ? 8 : std::max(step.estimate, 0.1);
  }

  std::size_t total_;
  std::size_t done_ = 0;
  double jobs_;
  double work_left_ = 0;
  double work_done_ = 0;
  double seconds_spent_ = 0;
};

[[noreturn]] void fail_step(const Step& step, const StepResult& result) {
  const bool link = step.kind == Step::Kind::Link;
  const Finding failure{link ? "link-failed" : "compile-failed", Severity::Error,
                        fmt::format("{} does not {}.", step.label, link ? "link" : "compile"),
                        "Correct the error above; the log has the command and all its output."};
  if (result.out_of_memory) {
    fail(Exit::Build, "out-of-memory",
         fmt::format("The compiler was killed for lack of memory on {}, even as the only job.",
                     step.label),
         "Free some memory, add swap, or raise the container's limit.",
         last_lines(result.output, 2));
  }
  fail_with_log(Exit::Build, failure, result.output);
}

}  // namespace

std::vector<const Step*> prepare_graph(const CompileRequest& request) {
  write_graph(request);
  // Ninja misses a header that was replaced by an older one, as a downgrade does.
  const Path& root = request.workspace.root;
  const Json stamps = read_state(root / "stamps.json");
  if (!stamps.is_object() || first_changed(stamps)) {
    for (const char* log : {".ninja_log", ".ninja_deps"}) remove_tree(root / log);
  }
  for (const auto& step : request.graph.steps) {
    if (!output_is_intact(request.workspace.tree(), step))
      remove_tree(request.workspace.tree() / step.output);
  }
  return dirty_steps(request);
}

CompileReport run_graph(const CompileRequest& request, History& history, Timeline& timeline) {
  CompileReport report;
  std::vector<const Step*> dirty = prepare_graph(request);
  const Path stamps_file = request.workspace.root / "stamps.json";
  if (!path_exists(request.workspace.root / ".ninja_log")) write_state(stamps_file, Json::object());
  for (int jobs = request.jobs; !dirty.empty(); jobs /= 2) {
    log::info(fmt::format("Compiling: {} steps, {} at a time", dirty.size(), jobs));
    ProgressMeter meter(dirty, jobs);
    std::vector<std::pair<const Step*, StepResult>> failures;
    const auto on_step = [&](const Step& step) {
      const auto result = take_step_result(request.workspace.tree(), step);
      if (!result) return;
      log::detail(shell_join(result->lean ? step.lean_command : step.full_command) + "\n" +
                  result->output);
      meter.finish(step, *result);
      history.add(step, *result);
      timeline.add({step.label,
                    result->cached                  ? "cached"
                    : step.kind == Step::Kind::Link ? "link"
                                                    : "compile",
                    result->start, result->seconds});
      (result->ok ? report.ran : failures).emplace_back(&step, *result);
    };
    const Outcome outcome = run_ninja(
        request, {"-j", std::to_string(jobs), "-k", request.optional_modules.empty() ? "1" : "0"},
        on_step);
    history.save();
    write_state(stamps_file, dependency_stamps(request));
    if (outcome.ok()) break;
    if (failures.empty()) require_success(outcome);
    if (jobs > 1 &&
        std::ranges::all_of(failures, [](auto& each) { return each.second.out_of_memory; })) {
      log::info("A compiler was killed for lack of memory. Trying again with fewer jobs.");
      dirty = dirty_steps(request);
      continue;
    }
    for (const auto& [step, result] : failures) {
      if (!has(request.optional_modules, step->module)) fail_step(*step, result);
      report.failed_modules.emplace(
          step->module, "it does not compile: " + explain_text(result.output).first_error);
    }
    break;
  }
  read_state(stamps_file).get_to(report.stamps);
  return report;
}

}  // namespace apexbuild
