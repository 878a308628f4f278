#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "proto/status.pb.h"

namespace fles::farm {

/// A module's sampled digis, beside those of a reference run.
struct ModuleOccupancy {
  /// The later, the worse. kUnknown: there is no reference, or too few samples are expected to tell a dead module.
  enum class State : std::uint8_t { kMasked, kUnknown, kGood, kLow, kHot, kDead };

  State state = State::kUnknown;
  double share = 0;     ///< Of the digis of all modules.
  double digis = 0;     ///< The samples that it was judged by.
  double expected = 0;  ///< The reference's, scaled to the other modules.

  [[nodiscard]] bool is_faulty() const { return state >= State::kLow; }
  /// NaN if nothing is expected.
  [[nodiscard]] double ratio() const;
};

inline constexpr std::array<std::string_view, 6> kModuleStateNames{"masked", "unknown", "good", "low", "hot", "dead"};
[[nodiscard]] std::string_view name_of(ModuleOccupancy::State state);

/// A module is faulty if it has less than half, or more than twice, what the reference and the other modules let one
/// expect, and chance cannot explain that. `reference` is empty, or as long as the others.
[[nodiscard]] std::vector<ModuleOccupancy> compare_occupancy(std::span<const std::uint64_t> digis,
                                                             std::span<const std::uint64_t> reference,
                                                             std::span<const bool> masked);

/// Judges each module by the latest samples that suffice for it, so that a fault shows as soon in a long run as in a
/// short one, and so does its repair.
class RecentOccupancy {
 public:
  explicit RecentOccupancy(std::optional<proto::Occupancy> reference = {}) : reference_(std::move(reference)) {}

  /// Another run starts it anew.
  void add(const proto::Status& status);

  /// In the order of Status.modules. Empty until there are any samples.
  [[nodiscard]] const std::vector<ModuleOccupancy>& modules() const { return modules_; }
  /// Unset without a reference. Otherwise whether that has the modules of the latest status.
  [[nodiscard]] std::optional<bool> reference_fits() const;

 private:
  using Counts = std::vector<std::uint64_t>;

  void judge(std::span<const bool> masked);

  std::optional<proto::Occupancy> reference_;
  std::uint64_t run_ = 0;
  std::uint64_t layout_ = 0;
  Counts totals_;
  std::deque<Counts> marks_;  ///< Earlier totals, the latest first.
  double marked_seconds_ = 0;
  std::vector<ModuleOccupancy> modules_;
};

}  // namespace fles::farm
