#include "diagnose/explain.h"

#include <fstream>
#include <iostream>

#include "cli/command.h"

namespace apexbuild {

void run_explain(const Invocation& invocation, Report& report) {
  report.show_notes = true;
  if (invocation.list) {
    report.text = describe_rules();
    return;
  }
  std::ifstream file(Path(invocation.operand), std::ios::binary);
  if (invocation.operand != "-" && (!file || fs::is_directory(invocation.operand))) {
    fail(Exit::Usage, "file-missing",
         fmt::format(R"(Cannot read the log "{}".)", invocation.operand),
         "Give a file, or - for standard input.");
  }
  const Explanation explanation = explain_log(invocation.operand == "-" ? std::cin : file);
  report.findings = explanation.causes;
  if (!has_error(report.findings) && !explanation.first_error.empty()) {
    const bool known = !report.findings.empty();
    report.findings.push_back(
        {"unknown-failure", known ? Severity::Info : Severity::Error,
         "apexbuild does not know the cause of this error, which is the first in the log.",
         "Run `apexbuild doctor`, and read the log from this line on.",
         fmt::format("line {}: {}", explanation.first_error_line, explanation.first_error)});
  }
  if (report.findings.empty())
    report.text = "This log shows no error, and no cause that apexbuild knows.\n";
  if (explanation.causes.empty()) report.exit = Exit::Internal;
}

}  // namespace apexbuild
