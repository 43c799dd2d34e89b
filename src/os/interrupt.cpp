#include <atomic>
#include <csignal>

#include "base/error.h"
#include "os/interrupt.h"

namespace apexbuild {
namespace {

std::atomic<bool> signalled{false};

}  // namespace

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { signalled = true; });
}

bool interrupted() { return signalled; }

void throw_if_interrupted() {
  if (!interrupted()) return;
  fail(Exit::Interrupted, "interrupted", "Interrupted.", "Run the same command to carry on.");
}

}  // namespace apexbuild
