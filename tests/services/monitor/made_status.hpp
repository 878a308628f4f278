#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <string>

#include "proto/status.pb.h"
#include "services/monitor/histogram.hpp"
#include "services/monitor/link_board.hpp"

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

inline constexpr int kMadeLinks = 5000;
inline constexpr int kMadeSources = 200;
inline constexpr int kMadeModules = 896;

/// Gives a status the links of all CBM, after 20 s. The first `silent` of every hundredth have never sent, and link
/// 0x1007 has errors.
inline void add_links(proto::Status& status, int silent) {
  LinkBoard board;
  for (int second = 1; second <= 20; ++second) {
    for (int source = 0; source < kMadeSources; ++source) {
      proto::LinkReport report;
      report.set_seconds(1);
      for (int link = source; link < kMadeLinks; link += kMadeSources) {
        const bool is_silent = (link % 100) * 50 + link / 100 < silent;
        report.add_links(0x1000 + link);
        report.add_words(is_silent ? 0 : 100'000 * (1 + link % 37));
        report.add_age_seconds(is_silent ? static_cast<float>(second) : 0);
      }
      if (source == 7) {
        proto::LinkReport::Errors& errors = *report.add_errors();
        errors.set_link(0x1007);
        errors.set_count(2);
        errors.set_reason(kAwkwardName);
      }
      board.add(report, second);
    }
  }
  board.fill(status, 20);
}

/// The mean digis of a module for each one of the average. They span a factor of 55 on each station.
inline double made_load(int module) {
  return 4.07 * std::exp(-4.0 * (module % (kMadeModules / 8)) / (kMadeModules / 8.0));
}

inline proto::Occupancy made_occupancy(double samples_per_module) {
  proto::Occupancy occupancy;
  occupancy.set_layout(0x5e7);
  for (int module = 0; module < kMadeModules; ++module)
    occupancy.add_digis(std::llround(samples_per_module * made_load(module)));
  return occupancy;
}

/// Module 0x10000002 and every 0x400th address after it, on eight stations.
inline void add_modules(proto::Status& status, const proto::Occupancy& occupancy) {
  proto::Status::Modules& modules = *status.mutable_modules();
  modules.Clear();
  modules.set_layout(occupancy.layout());
  for (int module = 0; module < kMadeModules; ++module) {
    modules.add_addresses(0x10000002 + 0x400 * module);
    modules.add_stations(8 * module / kMadeModules);
    modules.add_masked(false);
  }
  *status.mutable_quality()->mutable_occupancy() = occupancy;
}

/// That run in all CBM, as number 1234, with 3 silent links, a dead and a hot module, and a disk that runs out. Its
/// reference is made_occupancy(4000).
inline proto::Status made_status_of_cbm(std::uint64_t seconds) {
  proto::Status status = made_status(seconds);
  status.set_run_number(1234);
  add_links(status, 3);
  proto::Occupancy occupancy = made_occupancy(100 * static_cast<double>(seconds));
  occupancy.set_digis(1, 0);
  occupancy.set_digis(300, 10 * occupancy.digis(300));
  add_modules(status, occupancy);
  for (std::uint32_t source = 1; source < kMadeSources; ++source) add_daemon(status, proto::ROLE_SOURCE, source);
  proto::Report& store = *add_daemon(status, proto::ROLE_STORE, 0).mutable_report();
  store.set_disk_free_bytes(2'500'000'000);
  store.set_disk_is_low(true);
  return status;
}

}  // namespace fles::farm::test
