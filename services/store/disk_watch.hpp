#pragma once

#include <cstdint>
#include <deque>
#include <optional>

namespace fles::farm {

/// Tells from a disk's free space whether it will soon fail a run.
class DiskWatch {
 public:
  /// A disk is low if it will be full sooner than this.
  static constexpr double kWarningSeconds = 600;
  /// Rates are means over this time.
  static constexpr double kRateSeconds = 60;

  struct Sample {
    double seconds;
    std::uint64_t free_bytes;
    std::uint64_t written_bytes;  ///< By the store, so far.
  };
  struct Verdict {
    std::optional<double> seconds_left;  ///< Unset if the disk is not filling.
    bool is_low;
    /// Low, and the run is large enough to matter: it has written 1% of what is free, or others fill the disk.
    bool is_worth_a_warning;
  };

  explicit DiskWatch(std::uint64_t least_free_bytes) : least_free_bytes_(least_free_bytes) {}

  /// Samples come in order of time, about one a second.
  [[nodiscard]] Verdict judge(const Sample& now);

 private:
  std::uint64_t least_free_bytes_;
  std::deque<Sample> samples_;
};

}  // namespace fles::farm
