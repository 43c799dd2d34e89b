// Shared by the files that call Windows.
#pragma once

#include <windows.h>

#include <memory>
#include <system_error>

#include "base/types.h"

namespace apexbuild {

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

// Null if it cannot be opened. It keeps no other program from the file.
inline Handle open_handle(const Path& path, DWORD access, DWORD disposition, DWORD flags) {
  HANDLE opened =
      CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, disposition, flags, nullptr);
  return Handle(opened == INVALID_HANDLE_VALUE ? nullptr : opened);
}

inline std::error_code last_error() {
  return {static_cast<int>(GetLastError()), std::system_category()};
}

std::wstring widen(std::string_view text, UINT code_page = CP_UTF8);
std::string narrow(std::wstring_view text);

}  // namespace apexbuild
