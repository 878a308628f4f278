#include "scheduler/model/design.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace fles::scheduler::model {

void validate(const Design& design) {
  const auto check = [](const char* name, double value, double low, double high) {
    if (value >= low && value <= high) return;
    throw std::invalid_argument(fmt::format("{} must be between {:g} and {:g}, not {:g}", name, low, high, value));
  };
  check("the cost on a core in ms", design.costs.core_ms, 1e-6, 1e6);
  check("the cost on a GPU in ms", design.costs.gpu_ms, 1e-6, 1e6);
  check("the hits of a collision", design.costs.hits, 1, 1e6);
  check("the bytes of a hit", design.costs.bytes_per_hit, 1, 1e3);
  check("the bytes of a result", design.costs.result_bytes, 0, 1e9);
  const Daemons& daemons = design.daemons;
  for (const auto of_role : kThroughputOfRole) {
    const Throughput& daemon = daemons.*of_role;
    check("a daemon's GB/s", daemon.gb_per_s, 1e-3, 1e9);
    check("a message's cost in µs", daemon.message_us, 0, 1e6);
  }
  check("the scheduler's slices a second", daemons.scheduler_hz, 1, 1e12);
  check("a source's cost to the scheduler in µs a slice", daemons.source_us_per_slice, 0, 1e6);
  check("a source's cost to the scheduler in ms a second", daemons.source_ms_per_s, 0, 1e3);
  check("the rate", design.beam.rate_hz, 10, 1e9);
  check("the spill in s", design.beam.spill_s, 1e-3, 1e4);
  check("the pause in s", design.beam.pause_s, 0, 1e4);
  check("the CPU nodes", design.nodes.cpu, 0, kMostDaemons);
  check("the GPU nodes", design.nodes.gpu, 0, kMostDaemons);
  check("the nodes", design.nodes.all(), 1, kMostDaemons);
  check("the cores of a node", design.cores_per_node, 1, 1e4);
  check("the GPUs of a node", design.gpus_per_node, 1, 64);
  check("the workers", design.workers(), 1, kMostDaemons);
  check("the slots of a worker", design.cpu_slots(), 1, 100);
  const Network& network = design.network;
  check("the links", network.links, 1, 65'536);
  check("the sources, which each need a link,", network.sources.value_or(1), 1, network.links);
  check("the stores", network.stores.value_or(1), 1, kMostDaemons);
  check("the sub-farms", network.sub_farms, 1, 1000);
  check("the builders", network.builders.value_or(1), 1, kMostDaemons);
  for (const double gbps : {network.source_gbps, network.builder_gbps, network.node_gbps, network.sub_farm_gbps}) {
    check("a link's speed in Gbit/s", gbps, 1e-3, 1e9);
  }
  check("the hours between a node's failures", design.failures.mtbf_h, 1e-3, 1e12);
  check("the hours of a repair", design.failures.repair_h, 0, 1e6);
  check("the seconds to notice a failure", design.failures.notice_s, 0, 1e6);
  check("the collisions of a slice", design.slice_collisions.value_or(1), 1, 1e7);
  check("the halo in ns", design.halo_ns, 0, 1e9);
  check("the buffer in GB", design.buffer_gb, 2e-3, 1e6);
  check("the control time in ms", design.control_ms, 0, 1e4);
  check("the commit time in ms", design.commit_ms, 0, 1e5);
  check("the seconds", design.seconds.value_or(1), 1e-3, 1e5);
}

}  // namespace fles::scheduler::model
