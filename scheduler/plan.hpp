#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "reco/data/time.hpp"

namespace fles::scheduler {

/// In seconds.
struct Timing {
  /// An order without an answer is repeated after this time, and then ever more rarely.
  double repeat_s = 1;
  /// An idle worker doubles a slice that it would long have finished, but no younger one than this.
  double backup_s = 0.5;
  /// A slice that a builder or worker has had for this long, and far longer than usual, is given to another.
  double overdue_s = 30;
  /// Slices go on without a source that has been gone for this long, or in a live run behind the others.
  double source_s = 30;
  /// In a live run, a slice that has not filled in this time is cut all the same, so that its losses are booked.
  double fill_s = 1;
  /// Live sources are told this often what they may forget, however many slices end meanwhile.
  double release_s = 0.02;
};

/// What each source gets to see.
enum class Division {
  kOneInput,    ///< They all read the same, and each takes its share.
  kLinks,       ///< An input of its own, with its links.
  kTimeslices,  ///< An input of its own, with every n-th timeslice.
};

/// What is fixed for a run.
struct Plan {
  WindowGrid grid;
  std::size_t sources = 1;
  std::size_t stores = 1;
  std::optional<std::int64_t> slice_ns{};  ///< Unset: slices hold about as many hits as the workers prefer.
  std::uint64_t bytes_per_hit = 1;
  std::int64_t digi_halo_ns = 0;  ///< What a run from digis needs beyond the halo of the grid.
  /// Set in a live run: a full farm drops slices while more than so many of a source's hits wait to be cut.
  std::optional<std::uint64_t> backlog_hits{};
  std::uint32_t tries = 3;  ///< A slice that has failed so often is set aside.
  Timing timing{};
  Division division = Division::kOneInput;
  std::vector<std::vector<std::uint16_t>> links{};  ///< Of each source, with Division::kLinks.
  std::vector<std::int64_t> borders_ns{};           ///< Starts of windows that no slice may reach across.

  /// How far a slice reaches beyond its core.
  [[nodiscard]] std::int64_t halo_ns() const { return grid.halo_ns + digi_halo_ns; }
  /// How far into settled time the sources keep their hits: for halos, and so that a new scheduler sees which windows
  /// are near a digi.
  [[nodiscard]] std::int64_t margin_ns() const {
    return digi_halo_ns == 0 ? halo_ns() : std::max(halo_ns(), grid.round_up(digi_halo_ns));
  }
};

/// Plan::backlog_hits for a live source. Its buffer also holds the open slices, and what comes while the scheduler is
/// away.
[[nodiscard]] constexpr std::uint64_t backlog_within(std::uint64_t buffer_bytes, std::uint64_t bytes_per_hit) {
  return buffer_bytes / bytes_per_hit / 4;
}

}  // namespace fles::scheduler
