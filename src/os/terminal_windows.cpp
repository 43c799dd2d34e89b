#include <fcntl.h>
#include <io.h>

#include "os/terminal.h"
#include "os/win32.h"

namespace apexbuild {

bool is_terminal(Stream stream) {
  HANDLE handle = GetStdHandle(stream == Stream::Output ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(handle, &mode) != 0 &&
         SetConsoleMode(handle, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

void prepare_streams() {
  _setmode(_fileno(stdin), _O_BINARY);
  // cl also writes its messages, and the headers that it read, in the console's code page.
  static const UINT earlier = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] { SetConsoleOutputCP(earlier); });
}

}  // namespace apexbuild
