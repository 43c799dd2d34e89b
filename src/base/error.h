#pragma once

#include <cstdint>
#include <stdexcept>

#include "base/types.h"

namespace apexbuild {

enum class Exit : std::uint8_t {
  Ok = 0,
  Internal = 1,
  Usage = 2,
  Environment = 3,
  Source = 4,
  Build = 5,
  Wheel = 6,
  Interrupted = 130,
};

enum class Severity : std::uint8_t { Error, Warning, Info };

struct Finding {
  std::string id;  // Stable: scripts match on it.
  Severity severity = Severity::Error;
  std::string message;
  std::string fix;
  std::string evidence;
};
using Findings = std::vector<Finding>;

std::string_view name_of(Severity severity);
bool has_error(const Findings& findings);
bool has_finding(const Findings& findings, std::string_view id);
void sort_by_importance(Findings& findings);

// The one error type. Its first finding is the cause.
class Error : public std::runtime_error {
 public:
  Error(Exit code, Findings causes);

  Exit exit;
  Findings findings;
};

[[noreturn]] void fail(Exit exit, std::string id, std::string message, std::string fix,
                       std::string evidence = {});

// Every exception as an Error, so that a full disk or a denied path is named like any other cause.
Error as_error(const std::exception& exception);

}  // namespace apexbuild
