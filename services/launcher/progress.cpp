#include "services/launcher/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "services/monitor/status_text.hpp"
#include "services/runtime/text.hpp"

namespace fles::farm {
namespace {

constexpr double kSecondsBetweenLines = 2;

void name_back_end(const proto::Status& status) {
  for (const proto::Status::Daemon& daemon : status.daemons()) {
    if (daemon.report().role() != proto::ROLE_WORKER) continue;
    const proto::Engine& engine = daemon.engine();
    return fmt::print("Back end: {}, threads a worker: {}\n", printable(engine.description()), engine.threads());
  }
}

std::string line_of(const proto::Status& status) {
  std::uint64_t lost = 0;
  for (const LedgerRow& row : ledger_of(status)) lost += row.reason.empty() ? 0 : row.slices;
  std::string line = fmt::format("{:7.1f} s: {} slices, {} hits, {} tracks, {} events, {} selected",
                                 status.run_seconds(), status.slices_done(), status.hits_done(), status.tracks_done(),
                                 status.events_done(), status.events_selected());
  if (lost > 0) line += fmt::format("; {} slices lost", lost);
  if (status.course() != proto::Status::COURSE_STEADY && !has_ended(status))
    line += fmt::format(" ({})", state_of(status));
  return line;
}

}  // namespace

Progress::Progress() : on_terminal_(::isatty(STDOUT_FILENO) != 0) {}

Progress::~Progress() {
  if (line_open_) std::fputc('\n', stdout);
  std::fflush(stdout);
}

void Progress::name_scheduler(const Config::Scheduler& scheduler) {
  scheduler_ = fmt::format("{}:{}", scheduler.host, scheduler.port);
}

void Progress::show(const proto::Status& status) {
  if (ended_ || status.state() == proto::Status::STATE_WAITING || status.state() == proto::Status::STATE_FAILED) return;
  if (!std::exchange(introduced_, true)) {
    name_back_end(status);
    fmt::print("Scheduler: {}\n", scheduler_);
  }
  if (!status.metrics_url().empty() && status.metrics_url() != metrics_url_) {
    metrics_url_ = status.metrics_url();
    fmt::print("{}Metrics: {}\nLive page: {}\n", std::exchange(line_open_, false) ? "\n" : "", printable(metrics_url_),
               page_url(status));
  }
  ended_ = status.state() == proto::Status::STATE_DONE;

  const double seconds = status.run_seconds();
  if (ended_ || seconds > shown_at_seconds_ + (on_terminal_ ? 0 : kSecondsBetweenLines)) {
    shown_at_seconds_ = seconds;
    line_open_ = on_terminal_;
    fmt::print("{}{}{}", on_terminal_ ? "\r\x1b[K" : "", line_of(status), on_terminal_ ? "" : "\n");
  }
  if (const std::string& verdict = alignment_of(status).text(); ended_ && !verdict.empty())
    fmt::print("{}Alignment: {}\n", std::exchange(line_open_, false) ? "\n" : "", printable(verdict));
  std::fflush(stdout);
}

}  // namespace fles::farm
