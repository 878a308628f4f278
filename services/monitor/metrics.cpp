#include "services/monitor/metrics.hpp"

#include <limits>
#include <string>
#include <utility>

#include "io/results/result_rows.hpp"
#include "services/monitor/histogram.hpp"
#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

using proto::Status;
using Labels = std::vector<prometheus::ClientMetric::Label>;

constexpr double kCmPerMeter = 100;

Labels labels_of(const Status::Daemon& daemon) {
  return {{"role", name_of(daemon.report().role())}, {"id", std::to_string(daemon.report().id())}};
}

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
    prometheus::ClientMetric& metric = next(std::move(labels));
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  /// Its values are divided by `unit`.
  void add(const proto::Histogram& histogram, Bounds bounds, Labels labels = {}, double unit = 1) {
    families_.back().type = prometheus::MetricType::Histogram;
    prometheus::ClientMetric::Histogram& metric = next(std::move(labels)).histogram;
    metric.sample_count = entries(histogram);
    metric.sample_sum = histogram.sum() / unit;
    std::uint64_t so_far = 0;
    for (std::size_t bin = 0; bin < bounds.size(); ++bin) {
      so_far += count_in(histogram, bin);
      metric.bucket.push_back({so_far, bounds[bin] / unit});
    }
    metric.bucket.push_back({metric.sample_count, std::numeric_limits<double>::infinity()});
  }

  template <class Number>
  void add_reports(const Status& status, Number (proto::Report::*figure)() const) {
    for (const Status::Daemon& daemon : status.daemons()) add((daemon.report().*figure)(), labels_of(daemon));
  }

  template <class Number>
  void add_credits(const Status& status, Number (Status::Credit::*figure)() const) {
    for (const Status::Daemon& daemon : status.daemons()) {
      if (daemon.has_credit()) add((daemon.credit().*figure)(), labels_of(daemon));
    }
  }

  [[nodiscard]] std::vector<prometheus::MetricFamily> take() { return std::move(families_); }

 private:
  prometheus::ClientMetric& next(Labels labels) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    return metric;
  }

  std::vector<prometheus::MetricFamily> families_;
};

void add_run(Metrics& metrics, const Status& status, double silent_seconds) {
  metrics.family("run_state", "1 for the state that the run is in.");
  for (const std::string_view name : kStateNames) metrics.add(name == state_of(status), {{"state", std::string(name)}});
  metrics.family("run_info", "1, labelled with the run's id.");
  if (status.run() != 0) metrics.add(1, {{"run", run_of(status)}});
  metrics.family("run_number", "The number that the operator has given the run.");
  if (status.has_run_number()) metrics.add(status.run_number());
  metrics.family("run_failed", "1 from the failure of a run until the next.").add(!status.failure().empty());
  metrics.family("run_seconds", "How long the run has lasted.").add(status.run_seconds());
  metrics.family("scheduler_heartbeat_age_seconds", "The age of all these figures.").add(silent_seconds);
}

void add_ledger(Metrics& metrics, const Status& status) {
  metrics.family("slices_total", "Slices in the ledger.");
  for (const LedgerRow& row : ledger_of(status)) {
    Labels labels{{"outcome", std::string(row.outcome)}};
    if (!row.reason.empty()) labels.push_back({"reason", std::string(row.reason)});
    metrics.add(row.slices, std::move(labels));
  }
  metrics.family("slices_retried_total", "Slices in the ledger that took more than one attempt.")
      .add(status.slices_retried());
  metrics.family("slices_incomplete_total", "Slices that were done without a source.").add(status.slices_incomplete());
}

void add_beam(Metrics& metrics, const Status& status) {
  const proto::Times& times = status.times();
  metrics.family("live_seconds_total", "Beam time whose data arrived whole and were searched in full.")
      .add(times.live_seconds());
  metrics.family("lost_seconds_total", "All other beam time.").add(times.lost_seconds());
  metrics.family("reason_lost_seconds_total", "The same by the reason.");
  for (const auto& [reason, seconds] : lost_seconds_of(status)) metrics.add(seconds, {{"reason", reason}});
  metrics.family("incomplete_seconds_total", "The part of it that lacks only some links.")
      .add(times.incomplete_seconds());
  metrics.family("link_incomplete_seconds_total", "The same for the links that have lost the most.");
  for (const auto& [link, seconds] : incomplete_seconds_of(status)) metrics.add(seconds, {{"link", link}});
  metrics
      .family("offered_rows_total",
              "Raw words, digis or hits that were offered, with an estimate of those that did not come.")
      .add(times.rows_offered());
  metrics.family("live_rows_total", "Those of them that lie in live time.").add(times.rows_live());
  metrics.family("input_losses_total", "What the input lacked, or had to leave out.");
  for (const auto& [reason, count] : loss_counts_of(status)) metrics.add(count, {{"reason", reason}});
  metrics.family("input_silent_seconds", "For how long a live source has had no data.");
  for (const Status::Daemon& daemon : status.daemons()) {
    if (daemon.report().role() == proto::ROLE_SOURCE)
      metrics.add(daemon.report().input_silent_seconds(), {{"id", std::to_string(daemon.report().id())}});
  }
}

void add_flow(Metrics& metrics, const Status& status) {
  metrics.family("slices_open", "Slices that are cut but not yet committed.").add(status.slices_open());
  metrics.family("queue_slices", "Open slices, by what they wait for.");
  for (const Queue& queue : queues_of(status)) metrics.add(queue.slices, {{"queue", std::string(queue.name)}});
  metrics.family("backlog_hits", "The most hits that a source holds beyond the last cut.").add(status.backlog_hits());
  metrics.family("slice_latency_seconds", "From a slice's cut to its commit.").add(status.latency(), kSecondsBounds);

  const proto::Times& times = status.times();
  metrics.family("stage_seconds", "What a stage of the reconstruction took for one slice.");
  metrics.add(times.hit_finding(), kSecondsBounds, {{"stage", "hit_finding"}});
  metrics.add(times.tracking(), kSecondsBounds, {{"stage", "tracking"}});
  metrics.add(times.identification(), kSecondsBounds, {{"stage", "identification"}});
  metrics.add(times.selection(), kSecondsBounds, {{"stage", "selection"}});
}

void add_digis(Metrics& metrics, const proto::HitFinding& found) {
  metrics.family("digis_total", "Digis in the cores of committed slices.").add(found.digis());
  metrics.family("digis_left_out_total", "Digis and raw words that gave no hit, by the reason.");
  metrics.add(found.digis_unconnected(), {{"reason", "unconnected"}});
  metrics.add(found.digis_suppressed(), {{"reason", "suppressed"}});
  metrics.add(found.digis_unknown(), {{"reason", "unknown"}});
  metrics.add(found.digis_masked(), {{"reason", "masked"}});
  metrics.add(found.digis_repeated(), {{"reason", "repeated"}});
  metrics.add(found.digis_hot(), {{"reason", "hot"}});
  metrics.family("digis_after_missed_event_total", "Digis whose channel says that it missed a signal before.")
      .add(found.digis_after_missed_event());
  metrics.family("hits_dropped_total", "Strip crossings beyond the hit finder's budget.").add(found.hits_dropped());
}

void add_findings(Metrics& metrics, const Status& status) {
  metrics.family("hits_total", "Hits in the cores of committed slices.").add(status.hits_done());
  metrics.family("tracks_total", "Tracks found in committed slices.").add(status.tracks_done());
  metrics.family("windows_flagged_total", "Windows too crowded to be searched in full.").add(status.windows_flagged());
  metrics.family("events_total", "Collisions found in committed slices.").add(status.events_done());
  metrics.family("events_selected_total", "Events that a line accepted, or that are flagged.")
      .add(status.events_selected());
  metrics.family("events_flagged_total", "Events too crowded to be searched in full.").add(status.events_flagged());
  metrics.family("candidates_total", "Decay candidates found in committed slices.").add(status.candidates_done());
  metrics.family("channel_candidates_total", "The same by channel.");
  for (int channel = 0; channel < status.channels_size(); ++channel) {
    metrics.add(entries(masses_of(status.quality(), channel)), {{"channel", status.channels(channel).name()}});
  }
  metrics.family("line_available", "Whether the input has the detectors that a trigger line needs.");
  for (const Status::Line& line : status.lines()) metrics.add(line.unavailable() ? 0 : 1, {{"line", line.name()}});
  metrics.family("line_seen_total", "Events that met a trigger line's conditions.");
  for (const Status::Line& line : status.lines()) metrics.add(line.seen(), {{"line", line.name()}});
  metrics.family("line_accepted_total", "Events that a trigger line accepted, after its prescale.");
  for (const Status::Line& line : status.lines()) metrics.add(line.accepted(), {{"line", line.name()}});
}

void add_quality(Metrics& metrics, const Status& status) {
  const proto::Quality& quality = status.quality();
  metrics.family("station_hits_total", "Hits of a station in the cores of committed slices.");
  for (int station = 0; station < status.stations_masked_size(); ++station) {
    metrics.add(count_at(quality.hits_by_station(), station), {{"station", std::to_string(station)}});
  }
  metrics.family("collision_hits_total", "Strip hits that came at once on many stations, as those of collisions do.")
      .add(quality.collision_hits());
  metrics.family("long_tracks_total", "Tracks with more hits than chance gives.").add(quality.long_tracks());
  metrics.family("station_masked", "1 if the setup masks the station.");
  for (int station = 0; station < status.stations_masked_size(); ++station) {
    metrics.add(status.stations_masked(station), {{"station", std::to_string(station)}});
  }
  metrics.family("event_tracks", "The tracks of a collision.").add(quality.tracks_per_event(), kTrackCountBounds);
  metrics.family("track_chi2_per_ndf", "The quality of a track's fit.").add(quality.track_chi2_per_ndf(), kChi2Bounds);
  metrics.family("vertex_offset_meters", "Where a collision lies, from the centre of the target.");
  metrics.add(quality.vertex_x(), kVertexBoundsCm, {{"axis", "x"}}, kCmPerMeter);
  metrics.add(quality.vertex_y(), kVertexBoundsCm, {{"axis", "y"}}, kCmPerMeter);
  metrics.add(quality.vertex_z(), kVertexBoundsCm, {{"axis", "z"}}, kCmPerMeter);
}

void add_spread(Metrics& metrics, const proto::LinkHealth& health, const proto::LinkHealth::Spread& spread) {
  if (health.links() == 0) return;
  metrics.add(spread.least(), {{"rank", "least"}});
  metrics.add(spread.median(), {{"rank", "median"}});
  metrics.add(spread.most(), {{"rank", "most"}});
}

void add_links(Metrics& metrics, const proto::LinkHealth& health) {
  metrics.family("links", "The links that the run expects, by their state.");
  metrics.add(health.links() - health.failing() - health.silent(), {{"state", "good"}});
  metrics.add(health.failing(), {{"state", "failing"}});
  metrics.add(health.silent(), {{"state", "silent"}});
  metrics.family("links_bytes_total", "Bytes of hit words from all links.").add(health.bytes());
  metrics.family("links_errors_total", "Missing or damaged data on all links.").add(health.errors());
  add_spread(metrics.family("links_bytes_per_second", "The spread of the links' rates."), health,
             health.bytes_per_second());
  add_spread(metrics.family("links_data_age_seconds", "The spread of the times since their last words."), health,
             health.age_seconds());

  using Link = proto::LinkHealth::Link;
  const auto add_named = [&](const std::string& name, const char* help, auto figure) {
    metrics.family(name, help);
    for (const Link& link : health.named()) metrics.add((link.*figure)(), {{"link", io::name_of_link(link.id())}});
  };
  add_named("link_bytes_total", "Bytes of hit words from a named link.", &Link::bytes);
  add_named("link_errors_total", "Missing or damaged data on a named link.", &Link::errors);
  add_named("link_data_age_seconds", "The time since a named link's last word.", &Link::age_seconds);
  add_named("link_silent", "1 if a named link sends nothing.", &Link::silent);
  add_named("link_failing", "1 if a named link has had an error in the last minute.", &Link::failing);
}

void add_modules(Metrics& metrics, const View& view) {
  metrics.family("reference_fits", "1 if the reference run has the modules of this one.");
  if (view.reference_fits) metrics.add(*view.reference_fits);
  metrics.family("modules", "The modules, by their occupancy against the reference run.");
  for (const auto& [state, count] : modules_by_state(view)) metrics.add(count, {{"state", std::string(state)}});

  const std::vector<NamedModule> named = named_modules(view);
  const auto labels = [](const NamedModule& module) {
    return Labels{{"module", module.name}, {"station", std::to_string(module.station)}};
  };
  metrics.family("module_digis_ratio", "A named module's share of all digis.");
  for (const NamedModule& module : named) metrics.add(module.occupancy.share, labels(module));
  metrics.family("module_occupancy_ratio",
                 "A named module's digis, over those that the reference run lets one expect.");
  for (const NamedModule& module : named) {
    if (module.occupancy.expected > 0) metrics.add(module.occupancy.ratio(), labels(module));
  }
  metrics.family("module_fault", "1 for a named module that is dead, hot or low.");
  for (const NamedModule& module : named) {
    Labels with_state = labels(module);
    with_state.push_back({"state", std::string(name_of(module.occupancy.state))});
    if (module.occupancy.is_faulty()) metrics.add(1, std::move(with_state));
  }
}

void add_disks(Metrics& metrics, const Status& status) {
  const auto add_stores = [&](auto figure) {
    for (const Status::Daemon& daemon : status.daemons()) {
      const proto::Report& report = daemon.report();
      if (report.has_disk_free_bytes()) metrics.add((report.*figure)(), {{"id", std::to_string(report.id())}});
    }
  };
  metrics.family("store_disk_free_bytes", "The free space for a store's files.");
  add_stores(&proto::Report::disk_free_bytes);
  metrics.family("store_disk_low", "1 if that is below store.least_free_mb, or will soon be used up.");
  add_stores(&proto::Report::disk_is_low);
}

void add_crews(Metrics& metrics, const Status& status) {
  const auto labels = [](const Status::Crew& crew) { return Labels{{"role", name_of(crew.role())}}; };
  metrics.family("daemons", "Daemons that take part in the run.");
  for (const Status::Crew& crew : status.crews()) metrics.add(count_daemons(status, crew.role()), labels(crew));
  metrics.family("daemons_configured", "Daemons that the configuration asks for.");
  for (const Status::Crew& crew : status.crews()) metrics.add(crew.configured(), labels(crew));
  metrics.family("daemons_lost_total", "Daemons that have died.");
  for (const Status::Crew& crew : status.crews()) metrics.add(crew.lost(), labels(crew));
}

void add_daemons(Metrics& metrics, const Status& status) {
  using proto::Report;
  metrics.family("daemon_slices_total", "Slices that a daemon has handled.").add_reports(status, &Report::slices);
  metrics.family("daemon_hits_total", "Hits that a daemon has handled.").add_reports(status, &Report::hits);
  metrics.family("daemon_tracks_total", "Tracks that a daemon has found or stored.")
      .add_reports(status, &Report::tracks);
  metrics.family("daemon_sent_bytes_total", "Bytes of hits and results that a daemon has sent.")
      .add_reports(status, &Report::bytes_sent);
  metrics.family("daemon_busy_seconds_total", "Time spent on reading, merging, tracking, selecting or writing.")
      .add_reports(status, &Report::busy_seconds);
  metrics.family("daemon_refused_messages_total", "Messages that were damaged, unexpected or of another run.")
      .add_reports(status, &Report::messages_refused);
  metrics.add(status.messages_refused(), {{"role", "scheduler"}, {"id", "0"}});

  using Credit = Status::Credit;
  metrics.family("daemon_credit_slots", "Slices that a daemon has room for.").add_credits(status, &Credit::slots);
  metrics.family("daemon_credit_used_slots", "Slices that it holds.").add_credits(status, &Credit::slots_used);
  metrics.family("daemon_credit_bytes", "The memory that a daemon offers.").add_credits(status, &Credit::bytes);
  metrics.family("daemon_credit_used_bytes", "What its slices take of it.").add_credits(status, &Credit::bytes_used);

  metrics.family("daemon_heartbeat_age_seconds", "For how long the scheduler has not heard from a daemon.");
  for (const Status::Daemon& daemon : status.daemons()) metrics.add(daemon.silent_seconds(), labels_of(daemon));

  metrics.family("worker_threads", "A worker's threads, labelled with its back end.");
  for (const Status::Daemon& daemon : status.daemons()) {
    if (daemon.report().role() != proto::ROLE_WORKER) continue;
    metrics.add(daemon.engine().threads(), {{"id", std::to_string(daemon.report().id())},
                                            {"backend", daemon.engine().backend()},
                                            {"description", daemon.engine().description()}});
  }
}

}  // namespace

std::vector<prometheus::MetricFamily> metrics_of(const View& view) {
  const Status& status = view.status;
  Metrics metrics;
  add_run(metrics, status, view.silent_seconds);
  add_ledger(metrics, status);
  add_beam(metrics, status);
  add_flow(metrics, status);
  add_digis(metrics, status.hit_finding());
  add_findings(metrics, status);
  add_quality(metrics, status);
  add_links(metrics, status.links());
  add_modules(metrics, view);
  add_disks(metrics, status);
  add_crews(metrics, status);
  add_daemons(metrics, status);
  return metrics.take();
}

}  // namespace fles::farm
