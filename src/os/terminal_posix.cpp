#include <unistd.h>

#include <csignal>

#include "os/environment.h"
#include "os/terminal.h"

namespace apexbuild {

bool is_terminal(Stream stream) {
  return isatty(static_cast<int>(stream)) != 0 && get_env("TERM") != "dumb";
}

void prepare_streams() {
  // libcurl's TLS can raise this on a dropped connection. A handler, unlike SIG_IGN, is not passed
  // on to children.
  std::signal(SIGPIPE, [](int) {});
}

}  // namespace apexbuild
