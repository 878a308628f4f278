#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "reco/data/time.hpp"
#include "scheduler/slice.hpp"

namespace fles::scheduler {

struct WindowCount {
  std::int64_t window;
  std::uint64_t hits;
};

/// What a source has taken in since its last announcement.
struct Announcement {
  std::vector<WindowCount> counts;  ///< In order of time. A window may go on in the next announcement.
  std::int64_t complete_until_ns;   ///< No earlier hit will follow. kEndOfTime ends the source's input.
};

/// Cuts time into slices, from the sources' counts of hits. Where the cuts fall does not depend on the order in
/// which the sources speak.
class Slicer {
 public:
  /// With `slice_ns`, cuts fall on its multiples, rounded up to whole windows. Without, they follow the hits.
  /// A digi can make a hit up to `digi_halo_ns` away, so the slices also cover the windows that are so near to one.
  Slicer(WindowGrid grid, std::size_t sources, std::optional<std::int64_t> slice_ns, std::int64_t digi_halo_ns = 0);

  /// Throws std::invalid_argument, and changes nothing, if the announcement goes back in time.
  void announce(std::size_t source, const Announcement& announcement);

  /// The next slice, once every source has announced all of its core and halo. Without a fixed length, it ends with
  /// the window that brings it to `target_hits`.
  [[nodiscard]] std::optional<Slice> cut(std::uint64_t target_hits);

  /// Whether the input has ended and all of it has been cut.
  [[nodiscard]] bool exhausted() const;
  /// Whether no other source is further behind in time.
  [[nodiscard]] bool is_last(std::size_t source) const;
  [[nodiscard]] std::uint64_t hits_announced(std::size_t source) const { return sources_[source].announced; }
  /// Of those, the hits in slices, including the slice that is still growing.
  [[nodiscard]] std::uint64_t hits_sliced(std::size_t source) const { return sources_[source].sliced; }

 private:
  struct Source {
    std::deque<WindowCount> counts;
    std::int64_t complete_until_ns = -kMaxTimeNs;
    std::uint64_t announced = 0;
    std::uint64_t sliced = 0;
  };

  [[nodiscard]] std::int64_t complete_until_ns() const;
  [[nodiscard]] std::optional<std::int64_t> next_window() const;
  [[nodiscard]] bool is_growing() const { return growing_.core.begin_ns < growing_.core.end_ns; }
  void grow_by(std::int64_t window);

  WindowGrid grid_;
  std::int64_t near_windows_;  ///< On each side of a window with digis.
  std::optional<std::int64_t> windows_per_slice_;
  std::vector<Source> sources_;
  Slice growing_;
  std::int64_t limit_ = kEndOfTime;          ///< The first window that the growing slice may not take.
  std::int64_t first_uncut_ = kStartOfTime;  ///< The window after the last one that was taken.
  std::int64_t owed_until_ = kStartOfTime;   ///< The windows before this one are near digis that were taken.
};

}  // namespace fles::scheduler
