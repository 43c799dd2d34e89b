// MinGW's gcc 12 writes a path as UTF-8, but reads one through the C runtime's mbrtowc, and msvcrt
// has no UTF-8 locale. The linker sends those calls here.
#ifdef __MINGW32__

#include <bit>
#include <cwchar>

#include "os/win32.h"

extern "C" std::size_t __wrap_mbrtowc(wchar_t* unit, const char* bytes, std::size_t size,
                                      std::mbstate_t* pending) {
  // A character of two units gives the first for three of its bytes, and the second for the last.
  if (*pending != 0) {
    *unit = static_cast<wchar_t>(std::exchange(*pending, 0));
    return 1;
  }
  const std::size_t length =
      std::clamp<std::size_t>(std::countl_one(static_cast<unsigned char>(*bytes)), 1, size);
  const std::wstring units = apexbuild::widen({bytes, length});
  *unit = units[0];
  if (!IS_HIGH_SURROGATE(units[0])) return length;
  *pending = units[1];
  return length - 1;
}

#endif
