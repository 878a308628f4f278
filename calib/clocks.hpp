#pragma once

#include <array>
#include <vector>

#include "calib/walk.hpp"

namespace fles::calib {

/// What is wrong with the times of the strips' digis, beyond what the setup and the mapping know.
class DigiClocks {
 public:
  /// An offset is looked for within so many ns of zero.
  static constexpr int kReachNs = 1024;

  /// Finds them without tracks: each side of a module must fire when the rest of the detector does. Only a `mapping`
  /// can hold a walk, or sides that differ; it may be empty.
  DigiClocks(const Recording& recording, const Setup& setup, const Mapping& mapping);

  /// In order of their new times.
  [[nodiscard]] Digis corrected(Digis digis) const;

  Sensors sensors;
  Walk walk{};
  std::vector<std::array<double, 2>> offsets;  ///< By module and side: by how many whole ns its clock is ahead.
  std::size_t sides_found = 0;                 ///< Whose digis have shown their offset.

 private:
  class Correlation;

  [[nodiscard]] std::int64_t time_of(const Digi& digi, std::size_t module) const;

  AdcScale scale_;
};

}  // namespace fles::calib
