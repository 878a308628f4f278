#pragma once

#include <array>
#include <filesystem>
#include <optional>

#include "scheduler/model/design.hpp"

namespace fles::scheduler::model {

/// The costs that a file tells of.
struct Measurements {
  std::optional<double> core_ms{};
  std::optional<double> gpu_ms{};
  double hits = 0;
  /// Whether that cost leaves out the unpacking and the hit finding.
  bool core_is_from_hits = false;
  bool gpu_is_from_hits = false;
  // For each Role.
  std::array<std::optional<double>, kRoleNames.size()> gb_per_s{};
  std::array<std::optional<double>, kRoleNames.size()> message_us{};
  std::optional<double> scheduler_hz{};
};

/// From what `fles bench --json` has written, or from a summary.json. Throws std::runtime_error, which names the file.
[[nodiscard]] Measurements read_measurements(const std::filesystem::path& file);

}  // namespace fles::scheduler::model
