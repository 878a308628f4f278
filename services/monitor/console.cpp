#include "services/monitor/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "services/monitor/status_json.hpp"
#include "services/monitor/status_text.hpp"
#include "services/runtime/text.hpp"
#include "services/transport/observer.hpp"

namespace fles::farm {
namespace {

void check_timeout(const Config& config, const std::string& refusal, const Stopwatch& waiting, int timeout_s) {
  if (!refusal.empty()) throw std::runtime_error(refusal);
  if (waiting.seconds() < timeout_s) return;
  throw std::runtime_error(fmt::format("no scheduler at {}:{} has answered in {} s", config.scheduler.host,
                                       config.scheduler.port, timeout_s));
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

/// Clears the terminal first, and leaves out the lines that would push the first ones off it.
std::string as_screen(const std::string& text) {
  constexpr std::string_view kHomeAndClear = "\x1b[H\x1b[J";
  winsize size{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  const auto lines = std::ranges::count(text, '\n');
  if (size.ws_row < 3 || lines < size.ws_row) return std::string(kHomeAndClear) + text;
  const int shown = size.ws_row - 2;
  std::size_t end = 0;
  for (int line = 0; line < shown; ++line) end = text.find('\n', end) + 1;
  return fmt::format("{}{}and {} more lines\n", kHomeAndClear, text.substr(0, end), lines - shown);
}

std::string frame_of(const View& view, const History& history, StatusOptions options) {
  if (options.json) return status_json(view, history) + "\n";
  std::string text = status_text(view, history);
  if (!options.watch) return text;
  return ::isatty(STDOUT_FILENO) != 0 ? as_screen(text) : text + "\n";
}

}  // namespace

void show_status(const Config& config, StatusOptions options, int timeout_s) {
  Observer observer(config);
  for (const Stopwatch waiting; !observer.has_status(); observer.update(kTick)) {
    check_timeout(config, observer.refusal(), waiting, timeout_s);
  }
  History history;
  while (true) {
    const View view{observer.status(), observer.silent_seconds()};
    history.add(view.status);
    print(frame_of(view, history, options));
    if (!options.watch || view.status.state() == proto::Status::STATE_DONE) return;
    if (observer.run_ended()) throw std::runtime_error("the run has failed: " + printable(view.status.failure()));
    if (observer.lost_scheduler()) {
      throw std::runtime_error(fmt::format("the scheduler has been silent for {} s", config.farm.give_up_s));
    }
    for (const Stopwatch shown; shown.seconds() < 1 && !observer.run_ended();) observer.update(kTick);
  }
}

void send_command(const Config& config, const proto::Control& control, int timeout_s) {
  Socket socket = Socket::connect(config.scheduler.endpoint(), Socket::Intake::kControl, config.access.control);
  proto::Message order;
  *order.mutable_control() = control;
  for (const Stopwatch waiting;; check_timeout(config, socket.refusal(), waiting, timeout_s)) {
    // It is lost if the scheduler restarts meanwhile.
    socket.send(order);
    socket.wait(std::chrono::seconds(1));
    while (const auto received = socket.receive()) {
      if (!received->fault.empty()) throw proto::FormatError("from the scheduler, " + received->fault);
      if (!received->message.has_answer()) continue;
      const proto::Answer& answer = received->message.answer();
      if (!answer.obeyed()) throw std::runtime_error(printable(answer.text()));
      return print(printable(answer.text()) + "\n");
    }
  }
}

}  // namespace fles::farm
