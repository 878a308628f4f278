#include "services/scheduler/status.hpp"

#include "services/monitor/histogram.hpp"
#include "services/monitor/totals.hpp"

namespace fles::farm {

void StatusBoard::latency(double seconds) { observe(latency_, kSecondsBounds, seconds); }

void StatusBoard::fill(proto::Status& status, const Roster& roster, const scheduler::Policy* policy,
                       const proto::Legend& legend) const {
  if (policy != nullptr) {
    const scheduler::Tally& tally = policy->ledger().tally();
    status.set_slices_open(policy->open_slices());
    status.set_slices_done(tally.of(scheduler::Outcome::kDone));
    status.mutable_slices_by_reason()->Add(tally.by_reason.begin(), tally.by_reason.end());
    status.set_slices_retried(tally.retried);
  }
  *status.mutable_latency() = latency_;

  proto::Totals totals;
  for (const auto& [store, summary] : summaries_) {
    if (proto::Totals part; part.ParseFromString(summary)) add(totals, part);
  }
  const proto::Counts& counts = totals.counts();
  status.set_hits_done(totals.hits());
  status.set_tracks_done(counts.tracks());
  status.set_events_done(counts.events());
  status.set_events_selected(counts.events_selected());
  status.set_events_flagged(counts.events_flagged());
  status.set_candidates_done(totals.candidates());
  for (int bit = 0; bit < legend.lines_size(); ++bit) {
    proto::Status::Line& line = *status.add_lines();
    line.set_name(legend.lines(bit).name());
    if (bit >= counts.lines_size()) continue;
    line.set_seen(counts.lines(bit).seen());
    line.set_accepted(counts.lines(bit).accepted());
  }

  for (const auto& [role, count] : lost_) {
    proto::Status::Crew& crew = *status.add_crews();
    crew.set_role(role);
    crew.set_configured(roster.configured(role));
    crew.set_lost(count);
  }
  for (const auto& [key, entry] : roster.entries()) {
    if (entry.state == Roster::State::kLost) continue;
    proto::Status::Daemon& daemon = *status.add_daemons();
    *daemon.mutable_report() = entry.report;
    *daemon.mutable_engine() = entry.hello.engine();
  }
}

}  // namespace fles::farm
