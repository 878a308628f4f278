#pragma once

#include <filesystem>
#include <optional>

namespace fles::scheduler::model {

/// The costs of a collision that a file tells of.
struct Measurements {
  std::optional<double> core_ms{};
  std::optional<double> gpu_ms{};
  double hits = 0;
};

/// From what `fles bench --json` has written, or from a summary.json. Throws std::runtime_error, which names the file.
[[nodiscard]] Measurements read_measurements(const std::filesystem::path& file);

}  // namespace fles::scheduler::model
