# Writes OUTPUT: a C++ table of FILES (relative to ROOT, separated by "|") for base/embedded.h.
string(REPLACE "|" ";" files "${FILES}")
set(rows "")
# MSVC takes a long string only in pieces, and up to 64 KiB in all.
string(REPEAT "." 4096 kilobyte)
foreach(file IN LISTS files)
  file(READ "${ROOT}/${file}" hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(REGEX REPLACE "(${kilobyte})" "\\1\"\n\"" escaped "${escaped}")
  string(APPEND rows "      {\"${file}\", \"${escaped}\"sv},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"
using namespace std::literals;
const apexbuild::EmbeddedFiles& apexbuild::embedded_files() {
  static const EmbeddedFiles files{\n${rows}  };
  return files;
}
")
