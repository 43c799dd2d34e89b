#include "probe/script.h"

#include "base/embedded.h"
#include "base/json.h"
#include "os/files.h"

namespace apexbuild {

Outcome run_script(Command command, std::string_view script, const Json& request, Json& reply) {
  // Python searches the script's folder, not the current one, so a stray apex folder cannot shadow.
  const TempFolder folder;
  const Path file = folder.path() / ("apexbuild_" + Path(script).filename().string());
  write_file(file, embedded(script));
  write_file(folder.path() / "request.json", request.dump(-1, ' ', true));
  append(command.argv, {"-B", file, folder.path() / "request.json", folder.path() / "reply.json"});
  command.environment.merge(without_secrets());
  command.environment["PYTHONUNBUFFERED"] = "1";
  command.environment["PYTHONUTF8"] = "1";
  // From 2.5, importing torch loads torch_npu, which fails on a build machine with no CANN.
  command.environment["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0";
  Outcome outcome = run(command);
  reply = read_state(folder.path() / "reply.json");
  return outcome;
}

}  // namespace apexbuild
