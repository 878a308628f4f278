#include "services/launcher/child.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

#include "services/runtime/ticker.hpp"

namespace fles::farm {
namespace {

constexpr double kGraceSeconds = 3;
constexpr int kCannotRun = 127;

/// Runs between fork and exec, where another thread may have held a lock: only system calls are safe here.
[[noreturn]] void become(const Child::Command& command, char* const* arguments, int errors, pid_t parent) {
  std::signal(SIGTERM, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  if (command.own_group) ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, command.last_signal);
  // The parent may have died just before that.
  if (::getppid() != parent) ::_exit(kCannotRun);
  ::dup2(command.output, STDOUT_FILENO);
  ::dup2(errors, STDERR_FILENO);
  for (const int descriptor : command.inherited) ::fcntl(descriptor, F_SETFD, 0);
  ::execv(command.program.c_str(), arguments);
  ::_exit(kCannotRun);
}

pid_t spawn(Child::Command& command, int errors) {
  std::vector<char*> arguments;
  for (std::string& argument : command.arguments) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  // If this were inherited as ignored, children would vanish without leaving their status.
  std::signal(SIGCHLD, SIG_DFL);

  // Our handlers must not swallow a signal that is meant for the child, so it starts with all of them held back.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  if (pid == 0) become(command, arguments.data(), errors, parent);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return checked(pid, "cannot start a process");
}

}  // namespace

Descriptor memory_file(const std::string& text) {
  Descriptor file(::memfd_create("fles", MFD_CLOEXEC), "cannot make a file in memory");
  file.write(text.data(), text.size(), "cannot fill a file in memory");
  return file;
}

std::string text_of(const Descriptor& file) {
  std::string text;
  std::array<char, 4096> block{};
  while (const ssize_t size = checked(::pread(file.number(), block.data(), block.size(), std::ssize(text)),
                                      "cannot read a file in memory")) {
    text.append(block.data(), static_cast<std::size_t>(size));
  }
  return text;
}

Child::Child(Command command) : last_signal_(command.last_signal), pid_(spawn(command, errors_.number())) {}

Child::~Child() {
  ask_to_end();
  const Stopwatch watch;
  while (!has_ended()) {
    if (watch.seconds() > kGraceSeconds) ::kill(pid_, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool Child::has_ended() {
  int status = 0;
  if (!wait_status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) wait_status_ = status;
  return wait_status_.has_value();
}

void Child::ask_to_end() {
  if (has_ended()) return;
  ::kill(pid_, last_signal_);
  ::kill(pid_, SIGCONT);
}

void Child::signal(int signal) {
  if (!has_ended()) ::kill(pid_, signal);
}

std::optional<int> Child::exit_code() const {
  const int status = wait_status_.value();
  return WIFEXITED(status) ? std::optional(WEXITSTATUS(status)) : std::nullopt;
}

std::optional<int> Child::fatal_signal() const {
  const int status = wait_status_.value();
  return WIFSIGNALED(status) ? std::optional(WTERMSIG(status)) : std::nullopt;
}

}  // namespace fles::farm
