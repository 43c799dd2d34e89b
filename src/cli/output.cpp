#include "cli/output.h"

#include <iostream>

#include "base/json.h"
#include "base/log.h"
#include "base/redact.h"
#include "base/text.h"
#include "os/environment.h"
#include "os/terminal.h"
#include "pipeline/wheel_cache.h"

namespace apexbuild {
namespace {

constexpr std::size_t kBarWidth = 24;
constexpr const char* kClearLine = "\r\x1b[K";

void show_progress(const log::Progress& progress) {
  const std::string counts = fmt::format("{}/{}", progress.done, progress.total);
  if (!is_terminal(Stream::Errors)) {
    if (progress.done > 0) std::cerr << fmt::format("[{}] {}\n", counts, redact(progress.finished));
    return;
  }
  std::cerr << kClearLine;
  if (progress.done >= progress.total) return;
  const std::size_t filled = kBarWidth * progress.done / progress.total;
  std::cerr << fmt::format("[{}{}] {}, about {} left", std::string(filled, '#'),
                           std::string(kBarWidth - filled, '-'), counts,
                           format_seconds(progress.seconds_left));
}

// Each string on its own, so that hiding a secret can never break the JSON around it.
void redact_strings(Json& value) {
  if (value.is_string()) value = redact(value.get_ref<const std::string&>());
  if (value.is_structured()) std::ranges::for_each(value, redact_strings);
}

}  // namespace

void start_console() {
  prepare_streams();
  log::set_console({[](const std::string& line) {
                      std::cerr << (is_terminal(Stream::Errors) ? kClearLine : "") + line + "\n";
                    },
                    show_progress});
}

std::string paint(Colour colour, const std::string& text) {
  static const bool coloured =
      is_terminal(Stream::Output) && is_terminal(Stream::Errors) && get_env("NO_COLOR").empty();
  return coloured ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text) : text;
}

std::string format_finding(const Finding& finding) {
  const Colour colour = finding.severity == Severity::Error     ? Colour::Red
                        : finding.severity == Severity::Warning ? Colour::Yellow
                                                                : Colour::Cyan;
  std::string text =
      fmt::format("{} {} {}\n", paint(colour, std::string(name_of(finding.severity)) + ":"),
                  finding.message, paint(Colour::Dim, "[" + finding.id + "]"));
  const auto add = [&](const char* label, const std::string& value) {
    if (!trim(value).empty())
      text += fmt::format("  {} {}\n", paint(Colour::Bold, label),
                          replace_all(trim(value), "\n", "\n        "));
  };
  add("seen:", finding.evidence);
  add("fix: ", finding.fix);
  return text;
}

std::string format_table(const std::vector<Strings>& rows) {
  std::map<std::size_t, std::size_t> widths;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      text += fmt::format("  {:{}}", row[i], i + 1 < row.size() ? widths[i] : 0);
    text += "\n";
  }
  return text;
}

std::string format_checks(const std::vector<CheckResult>& checks) {
  Strings passed;
  std::size_t loaded = 0;
  std::string skipped;
  for (const auto& check : checks) {
    if (check.status != "passed") {
      skipped += fmt::format("Not run here: {}, because {}.\n", check.name, check.detail);
    } else if (check.name.starts_with("load ")) {
      ++loaded;
    } else {
      passed.push_back(check.name);
    }
  }
  passed.insert(passed.begin(),
                fmt::format("{} module{} after torch", loaded, loaded == 1 ? " loads" : "s load"));
  return fmt::format("Checked: {}.\n{}", join(passed, "; "), skipped);
}

Json json_of(const Findings& findings) {
  Json list = Json::array();
  for (const auto& each : findings) {
    list.push_back({{"id", each.id},
                    {"severity", name_of(each.severity)},
                    {"message", each.message},
                    {"evidence", each.evidence},
                    {"fix", each.fix}});
  }
  return list;
}

Json json_of(const VerifiedWheel& wheel) {
  return {{"path", wheel.path.string()}, {"sha256", wheel.sha256},   {"modules", wheel.modules},
          {"cached", wheel.cached},      {"variant", wheel.variant}, {"checks", wheel.checks},
          {"left_out", wheel.left_out}};
}

void print_report(Report& report, bool json) {
  if (report.printed) return;
  sort_by_importance(report.findings);
  for (const auto& finding : report.findings) log::detail(format_finding(finding));
  if (json) {
    Json& fields = report.fields;
    fields["ok"] = report.exit == Exit::Ok;
    fields.emplace("wheels", Json::array());
    fields["findings"] = json_of(report.findings);
    if (!log::file().empty()) fields["log"] = log::file().string();
    redact_strings(fields);
    std::cout << dump(fields);
    return;
  }
  std::cerr << (is_terminal(Stream::Errors) ? kClearLine : "");
  std::cout << redact(report.text) << std::flush;
  for (const auto& finding : report.findings) {
    if (report.show_notes || finding.severity != Severity::Info)
      (report.show_notes ? std::cout : std::cerr) << redact(format_finding(finding));
  }
  if (report.exit != Exit::Ok && report.exit != Exit::Usage && !log::file().empty())
    std::cerr << fmt::format("The full log: {}\n", log::file());
  std::cout << redact(report.closing);
}

}  // namespace apexbuild
