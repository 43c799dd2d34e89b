#pragma once

#include "compile/source_scan.h"
#include "os/tree.h"

namespace apexbuild {

inline const std::string kUsesHeader = "apexbuild_uses.h";

// What to put first on a file's include path, so that it parses only the torch that it uses.
struct LeanHeaders {
  Tree narrowed;     // The same for most files, which lets them share a precompiled header.
  std::string uses;  // The content of kUsesHeader: this file's operators.
  bool needs_python = false;
};

class Narrower {
 public:
  explicit Narrower(const Strings& torch_include_folders);

  // nullopt where narrowing could change what the file means.
  [[nodiscard]] std::optional<LeanHeaders> narrow(const SourceScan& scan) const;

 private:
  [[nodiscard]] std::optional<Path> find(const std::string& header) const;
  void index_full_headers(const std::string& header, std::set<Path>& seen);
  [[nodiscard]] std::set<std::string> operator_headers(const std::string& text) const;
  [[nodiscard]] std::string uses_header(const SourceScan& scan) const;
  [[nodiscard]] Tree narrowed_headers(const SourceScan& scan, bool needs_python) const;

  Strings folders_;
  // What torch/extension.h brings in that a file could miss and still compile.
  std::set<std::string> caster_headers_;
  std::set<std::string> math_headers_;
  StringMap macro_headers_;
};

}  // namespace apexbuild
