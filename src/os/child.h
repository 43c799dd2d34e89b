// The part of `run` that differs between systems.
#pragma once

#include <memory>

#include "os/process.h"

namespace apexbuild {

// A program together with all that it starts. They end when this object does, or when we do.
class Child {
 public:
  // `variables` is its whole environment. Throws std::system_error if it cannot be started.
  Child(const Command& command, const StringMap& variables);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // What it writes within `milliseconds`, or "".
  std::string read_some(int milliseconds);
  // How it ended, with no output; nullopt while it runs.
  std::optional<Outcome> outcome();
  [[nodiscard]] std::uint64_t resident_bytes() const;
  void ask_to_end();
  void end();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace apexbuild
