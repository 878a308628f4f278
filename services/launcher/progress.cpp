#include "services/launcher/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace fles::farm {
namespace {

constexpr double kSecondsBetweenLines = 2;

void introduce(const proto::Status& status) {
  for (const proto::Status::Daemon& daemon : status.daemons()) {
    if (daemon.report().role() != proto::ROLE_WORKER) continue;
    fmt::print("Back end: {}, threads a worker: {}\n", daemon.engine().description(), daemon.engine().threads());
    break;
  }
  if (!status.metrics_url().empty()) fmt::print("Metrics: {}\n", status.metrics_url());
}

}  // namespace

Progress::Progress() : on_terminal_(::isatty(STDOUT_FILENO) != 0) {}

Progress::~Progress() {
  if (line_open_) std::fputc('\n', stdout);
  std::fflush(stdout);
}

void Progress::show(const proto::Status& status) {
  if (ended_ || status.state() == proto::Status::STATE_WAITING || status.state() == proto::Status::STATE_FAILED) return;
  if (!introduced_) introduce(status);
  introduced_ = true;
  ended_ = status.state() == proto::Status::STATE_DONE;

  const double seconds = status.run_seconds();
  if (ended_ || seconds > shown_at_seconds_ + (on_terminal_ ? 0 : kSecondsBetweenLines)) {
    shown_at_seconds_ = seconds;
    line_open_ = on_terminal_;
    fmt::print("{}{:7.1f} s: {} slices, {} hits, {} tracks, {} events, {} selected{}", on_terminal_ ? "\r" : "",
               seconds, status.slices_done(), status.hits_done(), status.tracks_done(), status.events_done(),
               status.events_selected(), on_terminal_ ? "" : "\n");
  }
  std::fflush(stdout);
}

}  // namespace fles::farm
