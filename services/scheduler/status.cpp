#include "services/scheduler/status.hpp"

#include <algorithm>

#include "services/monitor/histogram.hpp"
#include "services/monitor/module_list.hpp"
#include "services/monitor/quality.hpp"
#include "services/monitor/totals.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/ticker.hpp"
#include "services/store/legend.hpp"

namespace fles::farm {
namespace {

using proto::Status;
using scheduler::Policy;

Status::Course course_of(const Policy& policy) {
  if (policy.course() == scheduler::Course::kStopping) return Status::COURSE_STOPPING;
  if (policy.course() == scheduler::Course::kDraining) return Status::COURSE_DRAINING;
  return policy.paused() ? Status::COURSE_PAUSED : Status::COURSE_STEADY;
}

void fill_slices(Status& status, const Policy& policy) {
  const scheduler::Tally& tally = policy.ledger().tally();
  status.set_course(course_of(policy));
  status.set_slices_done(tally.of(scheduler::Outcome::kDone));
  status.mutable_slices_by_reason()->Add(tally.by_reason.begin(), tally.by_reason.end());
  status.set_slices_retried(tally.retried);
  status.set_slices_open(policy.open_slices());
  status.set_backlog_hits(policy.slicer().backlog_hits());

  const Policy::Depths depths = policy.depths();
  Status::Queues& queues = *status.mutable_queues();
  queues.set_builder(depths.builder);
  queues.set_building(depths.building);
  queues.set_worker(depths.worker);
  queues.set_processing(depths.processing);
  queues.set_abandoned(depths.abandoned);
}

void fill_credit(Status::Daemon& daemon, const proto::Hello& hello, const Policy* policy) {
  const bool is_worker = hello.role() == proto::ROLE_WORKER;
  if (!is_worker && hello.role() != proto::ROLE_BUILDER) return;
  Status::Credit& credit = *daemon.mutable_credit();
  credit.set_slots(hello.slots());
  credit.set_bytes(hello.bytes());
  if (policy == nullptr) return;
  if (const auto* member = (is_worker ? policy->workers() : policy->builders()).find(hello.id())) {
    credit.set_slots_used(member->account.used.slots);
    credit.set_bytes_used(member->account.used.bytes);
    daemon.set_draining(member->state == scheduler::Pool::State::kDraining);
  }
}

}  // namespace

StatusBoard::StatusBoard(const Setup& setup, const Menu& menu) {
  for (const Line& line : menu.lines) names_.add_lines()->set_name(line.name);
  for (const Channel& channel : menu.channels) *names_.add_channels() = describe(channel);
  *names_.mutable_user_histograms() = encode(io::legend_of({menu, ""})).analysis().histograms();
  for (const Station& station : setup.stations) names_.add_stations_masked(station.masked);
  for (const DownstreamLayer& layer : setup.downstream.layers) names_.add_stations_masked(layer.masked);
  *names_.mutable_modules() = list_modules(setup);
}

void StatusBoard::latency(double seconds) { observe(latency_, kSecondsBounds, seconds); }

void StatusBoard::fill(Status& status, const Roster& roster, const Policy* policy) {
  status.MergeFrom(names_);
  *status.mutable_latency() = latency_;
  if (policy != nullptr) fill_slices(status, *policy);
  fill_totals(status);
  fill_daemons(status, roster, policy);
  links_.fill(status, clock_.seconds());
}

void StatusBoard::fill_totals(Status& status) const {
  proto::Totals totals;
  for (const auto& [store, summary] : summaries_) {
    if (proto::Totals part; part.ParseFromString(summary)) {
      add(totals, part);
    } else {
      log::warning("The status leaves out the damaged totals of store {}", store);
    }
  }
  const proto::Counts& counts = totals.counts();
  status.set_hits_done(totals.hits());
  status.set_tracks_done(counts.tracks());
  status.set_events_done(counts.events());
  status.set_events_selected(counts.events_selected());
  status.set_events_flagged(counts.events_flagged());
  status.set_candidates_done(totals.candidates());
  status.set_windows_flagged(totals.quality().windows_flagged());
  status.set_slices_incomplete(totals.slices_incomplete());
  if (totals.has_hit_finding()) *status.mutable_hit_finding() = totals.hit_finding();
  status.set_links_incomplete(static_cast<std::uint32_t>(totals.times().incomplete_seconds_by_link_size()));
  keep_worst_links(*totals.mutable_times());
  *status.mutable_times() = totals.times();
  *status.mutable_quality() = totals.quality();
  for (int bit = 0; bit < std::min(status.lines_size(), counts.lines_size()); ++bit) {
    status.mutable_lines(bit)->set_seen(counts.lines(bit).seen());
    status.mutable_lines(bit)->set_accepted(counts.lines(bit).accepted());
    status.mutable_lines(bit)->set_unavailable((totals.quality().available_lines() >> bit & 1U) == 0);
  }
}

void StatusBoard::fill_daemons(Status& status, const Roster& roster, const Policy* policy) const {
  for (const proto::Role role : {proto::ROLE_SOURCE, proto::ROLE_BUILDER, proto::ROLE_WORKER, proto::ROLE_STORE}) {
    Status::Crew& crew = *status.add_crews();
    crew.set_role(role);
    crew.set_configured(roster.configured(role));
    crew.set_lost(lost_.contains(role) ? lost_.at(role) : 0);
  }
  for (const auto& [key, entry] : roster.entries()) {
    if (entry.state == Roster::State::kLost) continue;
    Status::Daemon& daemon = *status.add_daemons();
    *daemon.mutable_report() = entry.report;
    *daemon.mutable_engine() = entry.hello.engine();
    daemon.set_silent_seconds(static_cast<double>(entry.silent_ticks) / kTicksPerSecond);
    fill_credit(daemon, entry.hello, policy);
  }
}

}  // namespace fles::farm
