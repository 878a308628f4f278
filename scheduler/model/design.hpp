#pragma once

#include <cstdint>
#include <optional>

// What `fles plan` is told of a farm. docs/how-to/plan-a-farm.md says which defaults are measured, and which are
// assumed.
namespace fles::scheduler::model {

/// Of one collision.
struct Costs {
  double core_ms = 0.99;            ///< On one core of a busy node.
  double gpu_ms = 1000.0 / 56'000;  ///< On one GPU and the cores that serve it.
  double hits = 2664;
  double bytes_per_hit = 69;

  [[nodiscard]] double bytes() const { return hits * bytes_per_hit; }
};

struct Beam {
  double rate_hz = 1e7;  ///< Within a spill.
  double spill_s = 10;
  double pause_s = 0;  ///< Between two spills.
  /// Collisions come at random, and their hits scatter by as much as their mean. Otherwise all slices are equal.
  bool fluctuates = true;

  [[nodiscard]] double period_s() const { return spill_s + pause_s; }
  [[nodiscard]] double mean_rate_hz() const { return rate_hz * spill_s / period_s(); }
};

/// Each is one worker.
struct Nodes {
  int cpu = 0;
  int gpu = 0;

  [[nodiscard]] int all() const { return cpu + gpu; }
};

struct Network {
  int sources = 32;
  std::optional<int> builders{};  ///< Unset: enough for the beam.
  int sub_farms = 1;
  // In gigabits a second, each way.
  double source_gbps = 800;
  double builder_gbps = 400;
  double node_gbps = 400;
  double sub_farm_gbps = 800;  ///< What joins a sub-farm's builders to the nodes of the others.
};

/// Of worker nodes.
struct Failures {
  double mtbf_h = 8760;  ///< Of one node.
  double repair_h = 4;
  double notice_s = 30;  ///< Until the scheduler gives a node up.

  [[nodiscard]] double availability() const { return mtbf_h / (mtbf_h + repair_h); }
};

struct Design {
  Costs costs{};
  Beam beam{};
  Nodes nodes{};
  int cores_per_node = 60;
  int gpus_per_node = 4;
  int slots = 3;  ///< Of each node.
  Network network{};
  Failures failures{};
  std::optional<double> slice_collisions{};  ///< Unset: a tenth of a second for the fastest node.
  double buffer_gb = 256;                    ///< Of each source.
  double control_ms = 0.5;                   ///< From an event until the orders that follow from it have arrived.
  double commit_ms = 5;                      ///< From a result until it is on disk.
  std::optional<double> seconds{};           ///< Of beam to measure over. Unset: enough for the slices and spills.
  std::uint64_t seed = 1;

  // In collisions a second.
  [[nodiscard]] double cpu_node_rate() const { return cores_per_node * 1000 / costs.core_ms; }
  [[nodiscard]] double gpu_node_rate() const { return gpus_per_node * 1000 / costs.gpu_ms; }
  [[nodiscard]] double capacity() const { return nodes.cpu * cpu_node_rate() + nodes.gpu * gpu_node_rate(); }
};

/// Throws std::invalid_argument, which names the figure that is out of range.
void validate(const Design& design);

}  // namespace fles::scheduler::model
