#pragma once

#include <memory>
#include <string>
#include <vector>

#include "reco/exec/gpus.hpp"
#include "services/runtime/placement.hpp"

struct hwloc_topology;  // NOLINT(readability-identifier-naming)

namespace fles::scheduler {

/// A host's layout, from hwloc. Failures throw std::system_error.
class Topology {
 public:
  /// Only with `devices` does it know where GPUs are.
  [[nodiscard]] static Topology of_this_host(bool devices);
  /// As `lstopo --of xml` writes it.
  [[nodiscard]] static Topology from_xml(const std::string& text);
  /// In hwloc's words, such as "package:2 numa:1 core:8 pu:2".
  [[nodiscard]] static Topology synthetic(const std::string& description);

  /// The part of it that has these CPUs. A GPU that it cannot find is near to none.
  [[nodiscard]] Host host(const std::vector<int>& cpus, const std::vector<GpuAddress>& gpus = {}) const;

  /// The CPUs that this process may use.
  [[nodiscard]] std::vector<int> own_cpus() const;
  /// Keeps all of its threads, and those to come, to these.
  void confine_process(const std::vector<int>& cpus) const;

 private:
  explicit Topology(bool devices);
  void load();

  std::shared_ptr<hwloc_topology> topology_;
};

/// Confines this process, one of `processes` on its host, to its share of the cores that it was given, and returns
/// `resources` with its groups and GPUs. Call it before anything uses TBB. Without `pin` it does nothing.
[[nodiscard]] Resources take_place(Resources resources, int process = 0, int processes = 1);

/// For people, such as "32 threads on CPUs 0-15,32-47 near GPU 1".
[[nodiscard]] std::string describe_placement(const Resources& resources);

}  // namespace fles::scheduler
