#include "probe/script.h"

#include "base/embedded.h"
#include "base/json.h"
#include "base/timeline.h"

namespace apexbuild {

Script::Script(Command command, std::string_view script)
    : timeout_seconds_(std::exchange(command.timeout_seconds, 0)) {
  // Python searches the script's folder, not the current one, so a stray apex folder cannot shadow.
  const Path file = folder_.path() / ("apexbuild_" + Path(script).filename().string());
  write_file(file, embedded(script));
  write_file(folder_.path() / "apexbuild_channel.py", embedded("src/probe/apexbuild_channel.py"));
  write_file(folder_.path() / "apexbuild_torch_facts.py", embedded("src/probe/torch_facts.py"));
  append(command.argv, {"-B", file.string()});
  for (const char* name : {"request.json", "reply.json", "announcement.json"})
    command.argv.push_back((folder_.path() / name).string());
  command.environment.merge(without_secrets());
  command.environment["PYTHONUNBUFFERED"] = "1";
  command.environment["PYTHONUTF8"] = "1";
  // From 2.5, importing torch loads torch_npu, which fails on a build machine with no CANN.
  command.environment["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0";
  command.cancelled = &cancelled_;
  outcome_ = std::async(std::launch::async, run, std::move(command));
}

Script::~Script() {
  cancelled_ = true;
  if (outcome_.valid()) outcome_.wait();
}

Json Script::announcement(double timeout_seconds) {
  const double deadline = now_seconds() + timeout_seconds;
  for (bool ended = false; !ended; cancelled_ = now_seconds() > deadline) {
    ended = outcome_.wait_for(std::chrono::milliseconds(10)) == std::future_status::ready;
    Json said =
        Json::parse(read_file_or_empty(folder_.path() / "announcement.json"), nullptr, false);
    if (!said.is_discarded()) return said;
  }
  return nullptr;
}

Outcome Script::finish(const Json& request, Json& reply) {
  write_file(folder_.path() / "request.json",
             request.dump(-1, ' ', true, Json::error_handler_t::replace));
  cancelled_ = outcome_.wait_for(std::chrono::duration<double>(timeout_seconds_)) ==
               std::future_status::timeout;
  Outcome outcome = outcome_.get();
  reply = Json::parse(read_file_or_empty(folder_.path() / "reply.json"), nullptr, false);
  if (reply.is_discarded()) reply = nullptr;
  return outcome;
}

}  // namespace apexbuild
