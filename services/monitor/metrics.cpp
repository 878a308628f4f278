#include "services/monitor/metrics.hpp"

#include <string>
#include <utility>

#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

class Metrics {
 public:
  /// Begins a family. As is the custom, it is a counter if its name ends in _total.
  Metrics& family(const std::string& name, std::string help) {
    const auto type = name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    families_.push_back({"fles_" + name, std::move(help), type, {}});
    return *this;
  }

  template <class Number>
  void add(Number value, Labels labels = {}) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  template <class Number>
  void add_for_daemons(const proto::Status& status, Number (proto::Report::*figure)() const) {
    for (const proto::Status::Daemon& daemon : status.daemons()) {
      const proto::Report& report = daemon.report();
      add((report.*figure)(), {{"role", name_of(report.role())}, {"id", std::to_string(report.id())}});
    }
  }

  [[nodiscard]] std::vector<prometheus::MetricFamily> take() { return std::move(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

void add_run(Metrics& metrics, const proto::Status& status) {
  using proto::Status;
  metrics.family("run_state", "1 for the state that the run is in.");
  for (const auto& [state, name] : {std::pair{Status::STATE_WAITING, "waiting"},
                                    {Status::STATE_RUNNING, "running"},
                                    {Status::STATE_DONE, "done"},
                                    {Status::STATE_FAILED, "failed"}}) {
    metrics.add(status.state() == state, {{"state", name}});
  }
  metrics.family("run_seconds", "How long the run has lasted.").add(status.run_seconds());
  metrics.family("slices_open", "Slices that are cut but not yet committed.").add(status.slices_open());
  metrics.family("slices_total", "Slices in the ledger.").add(status.slices_done(), {{"outcome", "done"}});
  metrics.family("hits_total", "Hits in the cores of committed slices.").add(status.hits_done());
  metrics.family("tracks_total", "Tracks found in committed slices.").add(status.tracks_done());
  metrics.family("windows_flagged_total", "Windows too crowded to be searched in full.").add(status.windows_flagged());
}

void add_selection(Metrics& metrics, const proto::Status& status) {
  metrics.family("events_total", "Events found in committed slices.").add(status.events_done());
  metrics.family("events_selected_total", "Events that a line accepted, or that are flagged.")
      .add(status.events_selected());
  metrics.family("events_flagged_total", "Events too crowded to be searched in full.").add(status.events_flagged());
  metrics.family("candidates_total", "Decay candidates found in committed slices.").add(status.candidates_done());
  metrics.family("line_seen_total", "Events that met a line's conditions.");
  for (const proto::Status::Line& line : status.lines()) metrics.add(line.seen(), {{"line", line.name()}});
  metrics.family("line_accepted_total", "Events that a line accepted, after its prescale.");
  for (const proto::Status::Line& line : status.lines()) metrics.add(line.accepted(), {{"line", line.name()}});
}

void add_daemons(Metrics& metrics, const proto::Status& status) {
  using proto::Report;
  metrics.family("daemon_slices_total", "Slices that a daemon has handled.").add_for_daemons(status, &Report::slices);
  metrics.family("daemon_hits_total", "Hits that a daemon has handled.").add_for_daemons(status, &Report::hits);
  metrics.family("daemon_tracks_total", "Tracks that a daemon has found or stored.")
      .add_for_daemons(status, &Report::tracks);
  metrics.family("daemon_sent_bytes_total", "Bytes of hits and results that a daemon has sent.")
      .add_for_daemons(status, &Report::bytes_sent);
  metrics.family("daemon_busy_seconds_total", "Time spent on reading, merging, tracking, selecting or writing.")
      .add_for_daemons(status, &Report::busy_seconds);
  metrics.family("daemon_refused_messages_total", "Messages that were damaged, unexpected or of another run.")
      .add_for_daemons(status, &Report::messages_refused);
  metrics.add(status.messages_refused(), {{"role", "scheduler"}, {"id", "0"}});

  metrics.family("worker_threads", "A worker's threads, labelled with its back end.");
  for (const proto::Status::Daemon& daemon : status.daemons()) {
    if (daemon.report().role() != proto::ROLE_WORKER) continue;
    metrics.add(daemon.engine().threads(), {{"id", std::to_string(daemon.report().id())},
                                            {"backend", daemon.engine().backend()},
                                            {"description", daemon.engine().description()}});
  }
}

}  // namespace

std::vector<prometheus::MetricFamily> metrics_of(const proto::Status& status) {
  Metrics metrics;
  add_run(metrics, status);
  add_selection(metrics, status);
  add_daemons(metrics, status);
  return metrics.take();
}

}  // namespace fles::farm
