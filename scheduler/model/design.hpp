#pragma once

#include <array>
#include <cstdint>
#include <optional>

// What `fles plan` is told of a farm. docs/how-to/plan-a-farm.md says which defaults are measured, and which are
// assumed.
namespace fles::scheduler::model {

/// Of one role, as in a farm's configuration.
inline constexpr int kMostDaemons = 100'000;

/// Of one collision, from its raw words to a stored decision.
struct Costs {
  double core_ms = 16 * 1000.0 / 7400;  ///< On one logical core of a busy node.
  double gpu_ms = 1000.0 / 141'000;     ///< On one GPU and the cores that serve it.
  double hits = 2664;
  double bytes_per_hit = 12;
  double result_bytes = 1000;

  [[nodiscard]] double bytes() const { return hits * bytes_per_hit; }
};

/// What one daemon can move.
struct Throughput {
  double gb_per_s;
  double message_us;

  [[nodiscard]] double seconds(double bytes, double messages) const {
    return 1e-9 * bytes / gb_per_s + 1e-6 * messages * message_us;
  }
};

struct Daemons {
  Throughput source{3.6, 130};
  Throughput builder{4.8, 60};
  Throughput worker{4.8, 250};  ///< Of receiving, which goes on beside its computing.
  Throughput store{0.12, 220};
  double scheduler_hz = 30'000;  ///< Slices a second, with one source.
  // What each source costs the scheduler on top of that.
  double source_us_per_slice = 1;
  double source_ms_per_s = 0.9;
};

enum Role : std::uint8_t { kSource, kBuilder, kWorker, kStore };
inline constexpr std::array kRoleNames{"source", "builder", "worker", "store"};
inline constexpr std::array kThroughputOfRole{&Daemons::source, &Daemons::builder, &Daemons::worker, &Daemons::store};

/// For each slice, a builder has one from each source, and those of the scheduler and the worker.
[[nodiscard]] constexpr double messages_of_a_builder(double sources) { return sources + 2; }

struct Beam {
  double rate_hz = 1e7;  ///< Within a spill.
  double spill_s = 10;
  double pause_s = 0;  ///< Between two spills.
  /// Collisions come at random, and their hits scatter by as much as their mean. Otherwise all slices are equal.
  bool fluctuates = true;

  [[nodiscard]] double period_s() const { return spill_s + pause_s; }
  [[nodiscard]] double mean_rate_hz() const { return rate_hz * spill_s / period_s(); }
};

/// A CPU node is one worker, and a GPU node has one for each GPU.
struct Nodes {
  int cpu = 0;
  int gpu = 0;

  [[nodiscard]] int all() const { return cpu + gpu; }
};

/// Numbers that are unset become enough for the beam.
struct Network {
  std::optional<int> sources{};
  std::optional<int> builders{};
  int sub_farms = 1;
  // In gigabits a second, each way.
  double source_gbps = 800;
  double builder_gbps = 400;
  double node_gbps = 400;
  double sub_farm_gbps = 800;  ///< What joins a sub-farm's builders to the nodes of the others.
  std::optional<int> stores{};
  int links = 5000;  ///< Of the detector. A source needs at least one.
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
  Daemons daemons{};
  Beam beam{};
  Nodes nodes{};
  int cores_per_node = 60;
  int gpus_per_node = 4;
  std::optional<int> slots{};  ///< Of each worker. Unset: as the daemon chooses.
  Network network{};
  Failures failures{};
  std::optional<double> slice_collisions{};  ///< Unset: see Layout.
  double halo_ns = 3500;                     ///< Of beam that travels with a slice, beyond its core.
  double buffer_gb = 16;                     ///< Of each source.
  double control_ms = 0.5;                   ///< From an event until the orders that follow from it have arrived.
  double commit_ms = 5;                      ///< From a result until it is on disk.
  std::optional<double> seconds{};           ///< Of beam to measure over. Unset: enough for the slices and spills.
  std::uint64_t seed = 1;

  // In collisions a second.
  [[nodiscard]] double cpu_node_rate() const { return cores_per_node * 1000 / costs.core_ms; }
  [[nodiscard]] double gpu_rate() const { return 1000 / costs.gpu_ms; }
  [[nodiscard]] double gpu_node_rate() const { return gpus_per_node * gpu_rate(); }
  [[nodiscard]] double capacity() const { return nodes.cpu * cpu_node_rate() + nodes.gpu * gpu_node_rate(); }

  [[nodiscard]] int workers() const { return nodes.cpu + nodes.gpu * gpus_per_node; }
  [[nodiscard]] int cpu_slots() const { return slots.value_or(3); }
  [[nodiscard]] int gpu_slots() const { return slots.value_or(6); }
};

/// Throws std::invalid_argument, which names the figure that is out of range.
void validate(const Design& design);

}  // namespace fles::scheduler::model
