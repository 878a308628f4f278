#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/detector/hit_limits.hpp"

namespace fles::downstream {

/// What a window sees of the detectors behind the tracker.
struct Window {
  const Hits* hits = nullptr;  ///< Of the whole slice, in order of `time_ns`.
  std::int64_t window = 0;
  TimeRange own{};                           ///< Between its borders, which the tracker's hits set.
  TimeRange seen{};                          ///< That, and the margin and the tail on each side.
  std::int64_t origin_ns = 0;                ///< Times in single precision count from here.
  std::size_t first_row = 0, row_count = 0;  ///< Of `seen`.
  /// For each of Downstream::layers, its hits in `seen`, counted from `first_row`. All are valid; a masked layer has
  /// none. Those of one nanosecond come in any order, on which no result may depend.
  std::vector<std::span<const int>> rows{};
  bool crowded = false;  ///< It has more hits behind the tracker than the budget allows, so `rows` are empty.

  /// After `origin_ns`.
  [[nodiscard]] float time_of(int row) const {
    return static_cast<float>(hits->time_ns[first_row + row] - origin_ns) + hits->time_fraction[first_row + row];
  }
};

/// The windows in `core` that have a hit in their core or halo, in order.
[[nodiscard]] std::vector<std::int64_t> windows_with_hits(const Hits& ordered, const WindowGrid& grid, TimeRange core);

/// Sorts a window's hits by layer.
class WindowLoader {
 public:
  /// The setup must outlive it.
  WindowLoader(const Setup& setup, const WindowGrid& grid, int most_hits);

  /// Throws std::invalid_argument for a hit with a fault.
  void load(const Hits& ordered, std::int64_t window, TimeRange own);
  [[nodiscard]] const Window& window() const { return loaded_; }

 private:
  void sort_by_layer();

  const Setup& setup_;
  WindowGrid grid_;
  int most_hits_;
  std::vector<HitLimits> limits_;  ///< By layer.
  Column<int> behind_, rows_;
  Window loaded_;
};

}  // namespace fles::downstream
