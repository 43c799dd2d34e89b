// Stands in for a Windows tool under Wine, which cannot wait for a Linux program. It leaves its
// folder and arguments in RELAY_SPOOL for stand_ins.py, and ends with the answer that it finds
// there.
#include <stdio.h>
#include <windows.h>

static void put(FILE* file, const wchar_t* text) { fwrite(text, 2, wcslen(text) + 1, file); }

int wmain(int count, wchar_t** arguments) {
  static wchar_t stem[512];
  static wchar_t name[512];
  static wchar_t text[32768];
  swprintf(stem, 512, L"%ls/%lu-%llu", _wgetenv(L"RELAY_SPOOL"), GetCurrentProcessId(),
           GetTickCount64());
  FILE* file = _wfopen(stem, L"wb");
  GetCurrentDirectoryW(32768, text);
  put(file, text);
  put(file, _wgetenv(L"INCLUDE") ? _wgetenv(L"INCLUDE") : L"");
  GetModuleFileNameW(NULL, text, 32768);
  put(file, text);
  for (int i = 1; i < count; ++i) put(file, arguments[i]);
  fclose(file);
  swprintf(name, 512, L"%ls.request", stem);
  MoveFileW(stem, name);

  swprintf(name, 512, L"%ls.answer", stem);
  while ((file = _wfopen(name, L"rb")) == NULL) Sleep(20);
  const int code = fgetc(file);
  for (int byte = 0; (byte = fgetc(file)) != EOF;) putchar(byte);
  return code;
}
