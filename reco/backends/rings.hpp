#pragma once

#include "reco/rich/mirror.hpp"
#include "reco/rich/weighing.hpp"

namespace fles {

/// The stages of the RICH, compiled for one instruction set. Each runs at once, on the calling thread.
struct RingCode {
  rich::Peak (*vote)(const rich::VoteOnTile&);
  int (*list_near_hits)(const rich::ListNearHits&);
  rich::Equations (*sum_equations)(const rich::SumEquations&);
  void (*measure_misses)(const rich::MeasureMisses&);
  void (*count_neighbours)(const rich::CountNeighbours&);
  void (*reflect)(const rich::ReflectTracks&);
};

/// For CpuCode::lanes.
[[nodiscard]] const RingCode& ring_code(int lanes);

/// One translation unit for each width, with its own compiler flags.
template <int kLanes>
const RingCode& ring_code_in_lanes();
template <>
const RingCode& ring_code_in_lanes<4>();
template <>
const RingCode& ring_code_in_lanes<8>();
template <>
const RingCode& ring_code_in_lanes<16>();

}  // namespace fles
