#pragma once

#include "scheduler/model/simulation.hpp"

namespace fles::scheduler::model {

/// When a farm is large enough.
struct Goal {
  double most_load = 0.98;  ///< Of the nodes that work. The rest is for catching up.
  double most_loss = 1e-3;
};

/// Whether it loses no more than the goal allows, and does not fall behind.
[[nodiscard]] bool keeps_up(const Forecast& forecast, const Goal& goal);

/// The farm with the fewest nodes of one kind, beside the design's of the other, that meets the goal. If nodes are
/// not what it lacks, the smallest that would have the computing power. Throws std::invalid_argument.
[[nodiscard]] Forecast size_farm(Design design, int Nodes::*kind, const Goal& goal);

}  // namespace fles::scheduler::model
