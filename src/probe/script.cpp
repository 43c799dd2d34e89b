#include "probe/script.h"

#include "base/embedded.h"
#include "base/json.h"

namespace apexbuild {

Script::Script(Command command, std::string_view script)
    : timeout_seconds_(std::exchange(command.timeout_seconds, 0)) {
  // Python searches the script's folder, not the current one, so a stray apex folder cannot shadow.
  const Path file = folder_.path() / ("apexbuild_" + Path(script).filename().string());
  write_file(file, embedded(script));
  write_file(folder_.path() / "apexbuild_channel.py", embedded("src/probe/apexbuild_channel.py"));
  append(command.argv,
         {"-B", file, folder_.path() / "request.json", folder_.path() / "reply.json"});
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

Outcome Script::finish(const Json& request, Json& reply) {
  write_file(folder_.path() / "request.json", request.dump(-1, ' ', true));
  cancelled_ = outcome_.wait_for(std::chrono::duration<double>(timeout_seconds_)) ==
               std::future_status::timeout;
  Outcome outcome = outcome_.get();
  reply = read_state(folder_.path() / "reply.json");
  return outcome;
}

}  // namespace apexbuild
