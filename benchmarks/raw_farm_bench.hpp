#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "benchmarks/testbed.hpp"
#include "scheduler/model/design.hpp"

namespace fles::bench {

using scheduler::model::kRoleNames;
using enum scheduler::model::Role;

/// Small, so that an overloaded farm soon drops slices.
inline constexpr int kLiveBufferMb = 4;

struct FarmShape {
  std::array<int, kRoleNames.size()> daemons;  ///< For each Role.
  double slice_collisions;
  std::optional<Keep> keep{};  ///< Unset: the workers do not reconstruct.
  int slots = 3;
  // For a live run, in which the workers sleep for each slice.
  double slices_per_s = 0;
  int sleep_ms = 0;
};

/// What a run has done, and taken.
struct FarmRun {
  double collisions = 0;
  double slices = 0;
  double stored_bytes = 0;
  std::array<double, kRoleNames.size()> cpu_seconds{};  ///< Of all daemons of each Role.
  std::vector<bool> is_done{};                          ///< For each slice.
};

/// A long and a short archive, and farms that are run on them over TCP.
class RawFarm {
 public:
  /// They repeat the digis of every `module_step`-th module of the input.
  RawFarm(const Input& input, const Options& options, std::size_t module_step, double least_collisions);

  [[nodiscard]] FarmRun run(const FarmShape& shape) { return run_on(long_, shape); }
  /// What the long archive takes more than the short one, so that the daemons' start and end do not count.
  [[nodiscard]] FarmRun run_further(const FarmShape& shape);

  [[nodiscard]] double digis_per_collision() const { return digis_per_collision_; }
  [[nodiscard]] double ns_per_collision() const { return ns_per_collision_; }

 private:
  struct Archive {
    Testbed testbed;
    double collisions = 0;
  };

  [[nodiscard]] FarmRun run_on(Archive& archive, const FarmShape& shape) const;

  Archive short_;
  Archive long_;
  double digis_per_collision_ = 0;
  double ns_per_collision_ = 0;
};

}  // namespace fles::bench
