#pragma once

#include <atomic>
#include <future>

#include "base/json_fwd.h"
#include "os/files.h"
#include "os/process.h"

namespace apexbuild {

// An embedded script, running in the target Python. Files carry the data, since torch and setup.py
// print. It starts before its request is known, so that the seconds in which it imports torch pass
// beside other work.
class Script {
 public:
  // `command.argv` holds the interpreter. Its time limit counts from `finish`.
  Script(Command command, std::string_view script);
  ~Script();
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;

  // What it says before it has a request. Null if it has ended, or is ended for taking too long.
  Json announcement(double timeout_seconds);
  // `reply` gets what the script last wrote, or null.
  Outcome finish(const Json& request, Json& reply);

 private:
  TempFolder folder_;
  double timeout_seconds_;
  std::atomic<bool> cancelled_{false};
  std::future<Outcome> outcome_;
};

}  // namespace apexbuild
