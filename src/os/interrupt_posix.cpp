#include <atomic>
#include <csignal>

#include "base/error.h"
#include "os/interrupt.h"

namespace apexbuild {
namespace {

std::atomic<bool> signalled{false};

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { signalled = true; };
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

bool interrupted() { return signalled; }

void throw_if_interrupted() {
  if (!interrupted()) return;
  fail(Exit::Interrupted, "interrupted", "Interrupted.", "Run the same command to carry on.");
}

}  // namespace apexbuild
