#include "scheduler/model/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace fles::scheduler::model {
namespace {

// Unless its size is given, a slice is the least of these. The bytes are the daemons' own limit.
constexpr double kSliceWorkSeconds = 1;
constexpr double kSliceBeamSeconds = 0.1;
constexpr double kUsualMostSliceBytes = 320e6;
/// These keep the slices at the two ends of the measurement from mattering.
constexpr double kLeastSlices = 5000;
constexpr double kLeastSlicesOfAWorker = 50;
constexpr double kMostSlices = 1e7;
constexpr double kMostBeamSeconds = 1e6;

double bytes_per_s_of(double gbps) { return gbps * 1e9 / 8; }

/// `busy` is the load that one would have alone.
int daemons_for(double busy, int most, int multiple = 1) {
  const double count = std::ceil(busy / kPlannedDaemonLoad / multiple) * multiple;
  return static_cast<int>(std::clamp<double>(count, 1, most));
}

void count_daemons(const Design& design, Layout& layout) {
  const Network& network = design.network;
  const Daemons& daemons = design.daemons;
  const double bytes_per_s = design.beam.rate_hz * design.costs.hits * layout.sent_bytes_per_hit;
  const double slices_per_s = design.beam.rate_hz / layout.slice_collisions;
  // Each source answers for every slice, so more of them do not share that cost. Where it takes most of their time,
  // they are planned for as if it took half.
  const double left = std::max(0.5, 1 - daemons.source.seconds(0, slices_per_s) / kPlannedDaemonLoad);
  layout.sources = network.sources.value_or(daemons_for(
      std::max(daemons.source.seconds(bytes_per_s, 0) / left, bytes_per_s / bytes_per_s_of(network.source_gbps)),
      network.links));
  const double building = daemons.builder.seconds(bytes_per_s, slices_per_s * messages_of_a_builder(layout.sources));
  layout.builders = network.builders.value_or(daemons_for(
      std::max(building, bytes_per_s / bytes_per_s_of(network.builder_gbps)), kMostDaemons, network.sub_farms));
  layout.stores = network.stores.value_or(
      daemons_for(daemons.store.seconds(design.beam.rate_hz * design.costs.result_bytes, slices_per_s), kMostDaemons));
  const int slots =
      design.nodes.cpu * design.cpu_slots() + design.nodes.gpu * design.gpus_per_node * design.gpu_slots();
  layout.builder_slots = std::min(2 + 2 * slots / layout.builders, kMostDaemons);
}

}  // namespace

Layout lay_out(const Design& design) {
  const Beam& beam = design.beam;
  const double cpu = design.cpu_node_rate();
  const double gpu = design.gpu_rate();
  const double fastest = std::max(design.nodes.cpu > 0 ? cpu : 0, design.nodes.gpu > 0 ? gpu : 0);
  const double slowest = std::min(design.nodes.cpu > 0 ? cpu : gpu, design.nodes.gpu > 0 ? gpu : cpu);
  const double shortest = std::max(1.0, 1e-9 * design.halo_ns * beam.rate_hz);
  const double usual = std::min(
      {kSliceWorkSeconds * fastest, kSliceBeamSeconds * beam.rate_hz, kUsualMostSliceBytes / design.costs.bytes()});
  Layout layout{.slice_collisions = design.slice_collisions.value_or(std::max(shortest, usual))};
  if (layout.slice_collisions < shortest) {
    throw std::invalid_argument(
        fmt::format("a slice cannot be shorter than its halo, which holds {:g} collisions", std::ceil(shortest)));
  }
  layout.slice_ns = std::llround(1e9 * layout.slice_collisions / beam.rate_hz);
  layout.sent_bytes_per_hit = design.costs.bytes_per_hit * (1 + design.halo_ns / static_cast<double>(layout.slice_ns));
  count_daemons(design, layout);

  const auto in_periods = [&](double time) {
    return beam.pause_s > 0 ? std::ceil(time / beam.period_s()) * beam.period_s() : time;
  };
  const double work_s = layout.slice_collisions / slowest;
  layout.warm_up_s = in_periods(std::max(2.0, 4 * design.cpu_slots() * work_s));
  layout.seconds = in_periods(design.seconds.value_or(
      std::max({10.0, kLeastSlices * layout.slice_collisions / beam.mean_rate_hz(), kLeastSlicesOfAWorker * work_s})));
  const double all_s = layout.warm_up_s + layout.seconds;
  if (const double slices = all_s * beam.rate_hz / layout.slice_collisions;
      slices > kMostSlices || all_s > kMostBeamSeconds) {
    throw std::invalid_argument(fmt::format(
        "{:g} s of beam in {:g} slices are too much to simulate; choose another slice size or fewer seconds", all_s,
        slices));
  }
  return layout;
}

}  // namespace fles::scheduler::model
