#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>

#include <mutex>

#include "base/error.h"
#include "base/redact.h"

namespace apexbuild::log {
namespace {

struct State {
  std::mutex mutex;
  Console console;
  Path file;
  std::unique_ptr<spdlog::logger> logger;
  Strings backlog;
};

State& state() {
  static State instance;
  return instance;
}

}  // namespace

void set_console(Console console) { state().console = std::move(console); }

void open_file(const Path& file) {
  const std::scoped_lock lock(state().mutex);
  try {
    state().logger = std::make_unique<spdlog::logger>(
        "apexbuild", std::make_shared<spdlog::sinks::basic_file_sink_st>(file.string()));
  } catch (const spdlog::spdlog_ex& error) {
    fail(Exit::Environment, "file-unusable", fmt::format("Cannot write the log {}.", file),
         "Pass --cache-dir with a folder that you can write.", error.what());
  }
  state().file = file;
  // A full disk is reported by the step that meets it, and not once for each line.
  state().logger->set_error_handler([](const std::string&) {});
  state().logger->set_pattern("%H:%M:%S.%e %v");
  state().logger->flush_on(spdlog::level::info);
  for (const auto& line : std::exchange(state().backlog, {})) state().logger->info(line);
}

Path file() { return state().file; }

void info(std::string_view message) {
  detail(message);
  const std::scoped_lock lock(state().mutex);
  if (state().console.line) state().console.line(redact(message));
}

void progress(const Progress& progress) {
  if (state().console.progress) state().console.progress(progress);
}

void detail(std::string_view message) {
  const std::scoped_lock lock(state().mutex);
  if (state().logger) {
    state().logger->info(redact(message));
  } else {
    state().backlog.push_back(redact(message));
  }
}

}  // namespace apexbuild::log
