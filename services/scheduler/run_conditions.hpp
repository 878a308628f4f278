#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "proto/wire.pb.h"
#include "scheduler/policy.hpp"
#include "services/config/config.hpp"

namespace fles::farm {

/// The conditions of a run: those that it has started with, and those of its calibration. These are on the disk before
/// any slice has them, so that a later scheduler gives each time the same.
class RunConditions {
 public:
  /// Both must outlive it. Throws FileError.
  RunConditions(const Config& config, const Setup& setup);

  /// Enters what the stores and a later scheduler must know of them.
  void describe(proto::Opening& opening) const;
  /// Throws FileError if the run's slices are not wide enough for them.
  void check(const proto::Opening& opening) const;

  [[nodiscard]] std::vector<std::int64_t> borders_ns() const { return io::borders_of(all_); }
  /// Zero if the run's own setup holds.
  [[nodiscard]] std::uint64_t checksum_at(std::int64_t ns) const;
  [[nodiscard]] const io::Conditions* at(std::int64_t ns) const { return io::conditions_at(all_, ns); }
  [[nodiscard]] const io::Conditions* find(std::uint64_t checksum) const;

  /// Writes it into the run's folder, in place of the last. Throws FileError.
  void propose(const proto::CalibrationQuery::Proposal& proposal) const;
  /// Lets the last proposal hold from `from_ns` on, or as soon as it can, and returns that time. Throws if it cannot.
  std::int64_t apply(std::optional<std::int64_t> from_ns, const proto::Opening& opening, scheduler::Policy& policy);

 private:
  void check(const io::Conditions& conditions, const proto::Opening& opening) const;
  void add(const io::Conditions& conditions);
  [[nodiscard]] std::filesystem::path applied_file(std::size_t index) const;

  const Config& config_;
  const Setup& setup_;
  WindowGrid grid_;
  std::filesystem::path folder_;
  std::vector<io::Conditions> all_;       ///< In order of their starts.
  std::vector<std::uint64_t> checksums_;  ///< Of those.
  // Of those that it has started with.
  std::uint64_t first_checksum_ = 0;
  std::int64_t first_halo_ns_ = grid_.halo_ns;
  std::size_t applied_ = 0;
  std::optional<io::Conditions> last_applied_;
};

}  // namespace fles::farm
