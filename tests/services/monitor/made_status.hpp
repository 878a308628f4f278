#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "proto/status.pb.h"
#include "services/monitor/histogram.hpp"

namespace fles::farm::test {

/// Markup, a label's end, a line break and a terminal's escape, all in one name.
inline const std::string kAwkwardName = "<img src=x id=injected>\"} 1\n\\\x1b[2J";

inline proto::Status::Daemon& add_daemon(proto::Status& status, proto::Role role, std::uint32_t id) {
  proto::Status::Daemon& daemon = *status.add_daemons();
  daemon.mutable_report()->set_role(role);
  daemon.mutable_report()->set_id(id);
  daemon.mutable_report()->set_slices(7);
  daemon.mutable_report()->set_busy_seconds(status.run_seconds() / 4);
  daemon.mutable_report()->set_bytes_sent(static_cast<std::uint64_t>(2e6 * status.run_seconds()));
  if (role == proto::ROLE_WORKER) {
    daemon.mutable_engine()->set_backend("simd");
    daemon.mutable_engine()->set_description(id == 0 ? "simd (avx2)" : kAwkwardName);
    daemon.mutable_engine()->set_threads(4);
    daemon.mutable_credit()->set_slots(3);
    daemon.mutable_credit()->set_slots_used(2);
  }
  return daemon;
}

inline void add_peak(proto::Status& status, const std::string& name, int pdg, double mass, std::uint64_t candidates) {
  proto::Status::Channel& channel = *status.add_channels();
  channel.set_name(name);
  channel.set_pdg(pdg);
  channel.set_mass(mass);
  channel.set_least_mass(mass - 0.035);
  channel.set_most_mass(mass + 0.035);
  std::mt19937 random(1);
  std::normal_distribution peak(mass, 0.003);
  const std::vector<double> bounds = mass_bounds(channel);
  proto::Histogram& masses = *status.mutable_quality()->add_masses();
  for (std::uint64_t i = 0; i < candidates; ++i) observe(masses, bounds, peak(random));
}

/// A run that finds 100 collisions a second, has dropped two slices, and has a dead station and a silent worker.
inline proto::Status made_status(std::uint64_t seconds) {
  proto::Status status;
  status.set_run(0xabc);
  status.set_state(proto::Status::STATE_RUNNING);
  status.set_run_seconds(static_cast<double>(seconds));
  status.set_metrics_url("http://monitor:9464/metrics");
  status.set_events_done(100 * seconds);
  status.set_events_selected(10 * seconds);
  status.set_tracks_done(25'000 * seconds);
  status.set_hits_done(300'000 * seconds);
  status.set_slices_done(6);
  for (const std::uint64_t slices : {6, 2}) status.add_slices_by_reason(slices);
  status.mutable_times()->set_live_seconds(6e-3);
  status.mutable_times()->set_lost_seconds(2e-3);
  for (const double latency : {0.1, 0.3}) observe(*status.mutable_latency(), kSecondsBounds, latency);

  for (const std::uint64_t hits : {300'000 * seconds, std::uint64_t{0}, std::uint64_t{0}}) {
    status.mutable_quality()->add_hits_by_station(hits);
  }
  for (const bool masked : {false, true, false}) status.add_stations_masked(masked);
  for (const double x : {-0.01, 0.03}) observe(*status.mutable_quality()->mutable_vertex_x(), kVertexBoundsCm, x);
  add_peak(status, "lambda", 3122, 1.1157, 30 * seconds);
  add_peak(status, "k0s", 310, 0.4976, 20 * seconds);
  add_peak(status, kAwkwardName, 22, 0.05, 1);
  proto::Status::Line& line = *status.add_lines();
  line.set_name(kAwkwardName);
  line.set_seen(5);
  line.set_accepted(4);

  proto::Status::Crew& workers = *status.add_crews();
  workers.set_role(proto::ROLE_WORKER);
  workers.set_configured(3);
  workers.set_lost(1);
  add_daemon(status, proto::ROLE_SOURCE, 0);
  add_daemon(status, proto::ROLE_WORKER, 0);
  add_daemon(status, proto::ROLE_WORKER, 2).set_silent_seconds(8);
  return status;
}

}  // namespace fles::farm::test
