#pragma once

#include <cstdint>

#include "scheduler/model/layout.hpp"

namespace fles::scheduler::model {

/// How a farm fares, once it has warmed up.
struct Forecast {
  Nodes nodes{};
  Layout layout{};
  double collisions_per_s = 0;
  double slices_per_s = 0;
  double load = 0;     ///< The share of the time of all nodes, broken ones too, that has gone into results.
  double loss = 0;     ///< The share of the beam's collisions that is dropped.
  double arrears = 0;  ///< The share by which the buffers have grown. In a longer run it would be lost too.
  // From the end of a slice's beam time until its result is on disk.
  double mean_latency_s = 0;
  double p99_latency_s = 0;
  // The most that any one has held.
  double source_buffer_gb = 0;
  double builder_buffer_gb = 0;
  // The mean share of the time for which the daemons of a role are busy; the workers, with receiving.
  double source_load = 0;
  double builder_load = 0;
  double worker_intake_load = 0;
  double store_load = 0;
  double scheduler_load = 0;
  // The share of the time for which the busiest link of a kind is in use.
  double source_link_load = 0;
  double builder_link_load = 0;
  double node_link_load = 0;
  double crossing = 0;  ///< The share of the slices that go to another sub-farm.
  std::int64_t node_failures = 0;
  std::int64_t slices_retried = 0;
};

/// Runs scheduler::Policy on a live beam, with a model of the daemons and their links. Throws std::invalid_argument.
[[nodiscard]] Forecast simulate(const Design& design);

}  // namespace fles::scheduler::model
