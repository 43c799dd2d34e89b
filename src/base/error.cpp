#include "base/error.h"

namespace apexbuild {

std::string_view name_of(Severity severity) {
  if (severity == Severity::Error) return "error";
  return severity == Severity::Warning ? "warning" : "info";
}

bool has_error(const Findings& findings) {
  return std::ranges::any_of(findings, [](auto& each) { return each.severity == Severity::Error; });
}

bool has_finding(const Findings& findings, std::string_view id) {
  return std::ranges::any_of(findings, [&](auto& each) { return each.id == id; });
}

void sort_by_importance(Findings& findings) {
  std::ranges::stable_sort(findings, {}, &Finding::severity);
}

Error::Error(Exit code, Findings causes)
    : std::runtime_error(causes.at(0).message), exit(code), findings(std::move(causes)) {}

void fail(Exit exit, std::string id, std::string message, std::string fix, std::string evidence) {
  throw Error(exit, {{std::move(id), Severity::Error, std::move(message), std::move(fix),
                      std::move(evidence)}});
}

Error as_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (const auto* error = dynamic_cast<const fs::filesystem_error*>(&exception)) {
    const bool full = error->code() == std::errc::no_space_on_device ||
                      error->code() == std::errc::file_too_large;
    return {
        Exit::Environment,
        {{full ? "disk-full" : "file-unusable", Severity::Error,
          fmt::format("Cannot use {}: {}.", error->path1(), error->code().message()),
          full ? "Free some space (apexbuild cache --prune), or pass --cache-dir on a larger disk."
               : "Check the path and its permissions, or choose others with --cache-dir and --out.",
          error->what()}}};
  }
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) {
    return {
        Exit::Environment,
        {{"out-of-memory", Severity::Error, "apexbuild ran out of memory while reading its input.",
          "Check that the source, wheel or bundle is the right one, or raise the memory limit."}}};
  }
  return {Exit::Internal,
          {{"internal-error", Severity::Error, "apexbuild met an error that it did not expect.",
            "Report it, with the command and the log.", exception.what()}}};
}

}  // namespace apexbuild
