#pragma once

#include <cstdint>

#include "scheduler/model/design.hpp"

namespace fles::scheduler::model {

/// Sources, builders and stores are as many as keeps them this busy in a spill, unless their number is given.
inline constexpr double kPlannedDaemonLoad = 0.6;

/// The figures that a design leaves open.
struct Layout {
  double slice_collisions = 0;
  std::int64_t slice_ns = 0;
  double sent_bytes_per_hit = 0;  ///< With the halo.
  int sources = 0;
  int builders = 0;
  int stores = 0;
  int builder_slots = 0;
  double warm_up_s = 0;
  double seconds = 0;
};

/// The design must be valid. Throws std::invalid_argument.
[[nodiscard]] Layout lay_out(const Design& design);

}  // namespace fles::scheduler::model
