#include "services/monitor/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <functional>
#include <system_error>

#include "services/monitor/status_json.hpp"
#include "services/monitor/status_text.hpp"
#include "services/runtime/text.hpp"
#include "services/transport/caller.hpp"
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

/// The status once `is_reached` holds for it.
std::optional<proto::Status> await_status(const Config& config, int timeout_s,
                                          const std::function<bool(const proto::Status&)>& is_reached) {
  Observer observer(config);
  for (const Stopwatch waiting; waiting.seconds() < timeout_s; observer.update(kTick)) {
    if (observer.has_status() && is_reached(observer.status())) return observer.status();
  }
  return std::nullopt;
}

void check_has_not_failed(const proto::Status& status) {
  if (status.failure().empty()) return;
  throw std::runtime_error(fmt::format("run {} has failed: {}", status.run_number(), printable(status.failure())));
}

void await_start(const Config& config, std::uint64_t number, int timeout_s) {
  const auto has_begun = [](const proto::Status& now) { return now.state() != proto::Status::STATE_WAITING; };
  const std::optional<proto::Status> status = await_status(config, timeout_s, has_begun);
  if (!status)
    return print(fmt::format("run {} starts once its daemons have joined; fles status shows them\n", number));
  check_has_not_failed(*status);
  print(fmt::format("run {} has started\n", number));
}

/// So that the next run of a service can be started at once.
void await_end(const Config& config, std::uint64_t number, int timeout_s) {
  const auto has_ended = [&](const proto::Status& now) {
    return now.state() == proto::Status::STATE_IDLE || now.run_number() != number;
  };
  const std::optional<proto::Status> status = await_status(config, timeout_s, has_ended);
  if (!status) return;
  if (status->run_number() == number) check_has_not_failed(*status);
  print(fmt::format("run {} has ended\n", number));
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
    const bool is_service = view.status.has_run_number() || view.status.state() == proto::Status::STATE_IDLE;
    if (!options.watch || (view.status.state() == proto::Status::STATE_DONE && !is_service)) return;
    if (observer.run_ended() && !is_service)
      throw std::runtime_error("the run has failed: " + printable(view.status.failure()));
    if (observer.lost_scheduler()) {
      throw std::runtime_error(fmt::format("the scheduler has been silent for {} s", config.farm.give_up_s));
    }
    for (const Stopwatch shown; shown.seconds() < 1 && (is_service || !observer.run_ended());) observer.update(kTick);
  }
}

void send_command(const Config& config, const proto::Control& control, int timeout_s) {
  Caller scheduler(config);
  proto::Message order;
  *order.mutable_control() = control;
  std::optional<proto::Message> reply;
  // It is lost if the scheduler restarts meanwhile.
  for (const Stopwatch waiting; !(reply = scheduler.ask(order));) check_timeout(config, {}, waiting, timeout_s);
  const proto::Answer& answer = reply->answer();
  if (!answer.obeyed()) throw std::runtime_error(printable(answer.text()));
  if (control.command() == proto::Control::COMMAND_START) return await_start(config, control.number(), timeout_s);
  print(printable(answer.text()) + "\n");
  const bool ends =
      control.command() == proto::Control::COMMAND_STOP || control.command() == proto::Control::COMMAND_DRAIN;
  if (ends && !control.has_worker() && answer.has_number()) await_end(config, answer.number(), timeout_s);
}

}  // namespace fles::farm
