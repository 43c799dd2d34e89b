#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/log.h"
#include "base/text.h"
#include "base/timeline.h"
#include "os/files.h"
#include "os/interrupt.h"
#include "os/process.h"

namespace apexbuild {
namespace {

// Long enough for Ninja to pass a signal on to its own children.
constexpr double kGraceSeconds = 1;
constexpr std::size_t kMostOutput = 64 * kMiB;

struct Pipe {
  Pipe() {
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  }
  ~Pipe() {
    close(ends[0]);
    close_writer();
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;

  void close_writer() {
    if (ends[1] >= 0) close(std::exchange(ends[1], -1));
  }

  std::array<int, 2> ends{};
};

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers;
  for (auto& each : strings) pointers.push_back(each.data());
  pointers.push_back(nullptr);
  return pointers;
}

Strings environment_entries(Environment changes) {
  for (const auto& [name, value] : current_environment()) changes.emplace(name, value);
  Strings entries;
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

// The child's id, or minus errno.
pid_t start_child(const Command& command, int output) {
  Strings arguments = command.argv;
  Strings entries = environment_entries(command.environment);
  const auto argv = pointers_to(arguments);
  const auto envp = pointers_to(entries);
  Pipe failure;
  const pid_t child = fork();
  if (child < 0) return -errno;
  if (child == 0) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);  // Even a SIGKILL of apexbuild leaves no compiler running.
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    if (!command.share_stderr) dup2(output, STDERR_FILENO);
    if (command.folder.empty() || chdir(command.folder.c_str()) == 0) {
      execvpe(argv[0], argv.data(), envp.data());
    }
    const int number = errno;
    _exit(write(failure.ends[1], &number, sizeof number) > 0 ? 127 : 126);
  }
  failure.close_writer();
  int number = 0;
  if (read(failure.ends[0], &number, sizeof number) <= 0) return child;
  waitpid(child, nullptr, 0);
  return -number;
}

// RLIMIT_AS would be simpler, but CUDA reserves terabytes of addresses that it never touches.
std::uint64_t resident_bytes(pid_t child) {
  const Strings pages = split(read_file_or_empty(fmt::format("/proc/{}/statm", child)), " ");
  return pages.size() > 1 ? std::stoull(pages[1]) * sysconf(_SC_PAGESIZE) : 0;
}

class OutputReader {
 public:
  OutputReader(int descriptor, const Command& command, std::string& output)
      : descriptor_(descriptor), command_(command), output_(output) {}

  // Whether anything came within `milliseconds`.
  bool read_some(int milliseconds) {
    pollfd waiting{descriptor_, POLLIN, 0};
    if (poll(&waiting, 1, descriptor_ < 0 ? 1 : milliseconds) <= 0) return false;
    std::array<char, 1U << 16U> buffer;
    const auto count = read(descriptor_, buffer.data(), buffer.size());
    if (count <= 0) {
      descriptor_ = -1;
      return false;
    }
    if (output_.size() < kMostOutput) output_.append(buffer.data(), count);
    for (std::size_t end = 0;
         command_.on_line && (end = output_.find('\n', reported_)) != std::string::npos;) {
      command_.on_line(std::string_view(output_).substr(reported_, end - reported_));
      reported_ = end + 1;
    }
    return true;
  }

 private:
  int descriptor_;
  const Command& command_;
  std::string& output_;
  std::size_t reported_ = 0;
};

}  // namespace

std::string Outcome::describe() const {
  switch (end) {
    case End::Exited:
      return fmt::format("exited with code {}", code);
    case End::Signalled:
      return fmt::format("was ended by signal {} ({})", code, strsignal(code));
    case End::TimedOut:
      return "ran past its time limit";
    case End::OverMemory:
      return "took more memory than its limit";
    default:
      return fmt::format("could not be started ({})", std::strerror(code));
  }
}

Outcome run(const Command& command) {
  throw_if_interrupted();
  log::detail("$ " + shell_join(command.argv));
  Pipe pipe;
  const pid_t child = start_child(command, pipe.ends[1]);
  pipe.close_writer();
  if (child < 0) return {Outcome::End::NotStarted, -child};

  Outcome outcome;
  OutputReader reader(pipe.ends[0], command, outcome.output);
  const double started = now_seconds();
  double asked_to_end = 0;
  int status = 0;
  rusage usage{};
  while (wait4(child, &status, WNOHANG, &usage) <= 0) {
    reader.read_some(25);
    const double now = now_seconds();
    if (command.memory_limit > 0 && resident_bytes(child) > command.memory_limit) {
      outcome.end = Outcome::End::OverMemory;
    } else if ((command.timeout_seconds > 0 && now - started > command.timeout_seconds) ||
               (command.cancelled != nullptr && *command.cancelled)) {
      outcome.end = Outcome::End::TimedOut;
    }
    if (asked_to_end == 0 && (interrupted() || outcome.end != Outcome::End::Exited)) {
      asked_to_end = now;
      kill(-child, SIGTERM);
    }
    if (asked_to_end > 0 && now - asked_to_end > kGraceSeconds) kill(-child, SIGKILL);
  }
  kill(-child, SIGKILL);
  while (reader.read_some(0)) continue;
  throw_if_interrupted();

  if (outcome.end == Outcome::End::Exited && WIFSIGNALED(status))
    outcome.end = Outcome::End::Signalled;
  outcome.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  outcome.peak_memory = static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
  return outcome;
}

std::optional<std::string> query(const Strings& argv) {
  Outcome outcome = run({.argv = argv, .environment = {{"LC_ALL", "C"}}, .timeout_seconds = 20});
  if (!outcome.ok()) return std::nullopt;
  return std::move(outcome.output);
}

}  // namespace apexbuild
