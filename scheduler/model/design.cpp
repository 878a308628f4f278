#include "scheduler/model/design.hpp"

#include <fmt/core.h>

#include <limits>
#include <stdexcept>

#include "scheduler/slice.hpp"

namespace fles::scheduler::model {

void validate(const Design& design) {
  constexpr double kMostDaemons = 1e5;
  const auto check = [](const char* name, double value, double low, double high) {
    if (value >= low && value <= high) return;
    throw std::invalid_argument(fmt::format("{} must be between {:g} and {:g}, not {:g}", name, low, high, value));
  };
  check("the cost on a core in ms", design.costs.core_ms, 1e-6, 1e6);
  check("the cost on a GPU in ms", design.costs.gpu_ms, 1e-6, 1e6);
  check("the hits of a collision", design.costs.hits, 1, 1e6);
  check("the bytes of a hit", design.costs.bytes_per_hit, 1, 1e3);
  check("the rate", design.beam.rate_hz, 10, 1e9);
  check("the spill in s", design.beam.spill_s, 1e-3, 1e4);
  check("the pause in s", design.beam.pause_s, 0, 1e4);
  check("the CPU nodes", design.nodes.cpu, 0, kMostDaemons);
  check("the GPU nodes", design.nodes.gpu, 0, kMostDaemons);
  check("the nodes", design.nodes.all(), 1, kMostDaemons);
  check("the cores of a node", design.cores_per_node, 1, 1e4);
  check("the GPUs of a node", design.gpus_per_node, 1, 64);
  check("the slots of a node", design.slots, 1, 100);
  const Network& network = design.network;
  check("the sources", network.sources, 1, 100'000);
  check("the sub-farms", network.sub_farms, 1, 1000);
  check("the builders", network.builders.value_or(1), 1, kMostDaemons);
  for (const double gbps : {network.source_gbps, network.builder_gbps, network.node_gbps, network.sub_farm_gbps}) {
    check("a link's speed in Gbit/s", gbps, 1e-3, 1e9);
  }
  check("the hours between a node's failures", design.failures.mtbf_h, 1e-3, 1e12);
  check("the hours of a repair", design.failures.repair_h, 0, 1e6);
  check("the seconds to notice a failure", design.failures.notice_s, 0, 1e6);
  check("the collisions of a slice", design.slice_collisions.value_or(1), 1, 1e7);
  check("the buffer in GB", design.buffer_gb, 1e-3, 1e6);
  check("the control time in ms", design.control_ms, 0, 1e4);
  check("the commit time in ms", design.commit_ms, 0, 1e5);
  check("the seconds", design.seconds.value_or(1), 1e-3, 1e5);
}

}  // namespace fles::scheduler::model
