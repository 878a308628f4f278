#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "reco/data/time.hpp"
#include "scheduler/range_set.hpp"

namespace fles::farm {

/// Groups windows into cells, for each of which a source announces one count. A timeslice has a fixed number of them,
/// so the control traffic does not grow with the number of windows. Without timeslices, each window is a cell.
class Cells {
 public:
  /// No cell reaches across a multiple of `slice_ns`.
  Cells(WindowGrid grid, std::optional<std::int64_t> slice_ns) : grid_(grid), slice_ns_(slice_ns) {}

  void add_timeslice(TimeRange core);
  void forget(const scheduler::RangeSet& unneeded);

  [[nodiscard]] const WindowGrid& grid() const { return grid_; }
  /// Of the cell with this time.
  [[nodiscard]] std::int64_t end_of(std::int64_t ns) const;
  [[nodiscard]] std::vector<std::int64_t> starts_of_timeslices(TimeRange range) const;

 private:
  WindowGrid grid_;
  std::optional<std::int64_t> slice_ns_;
  std::map<std::int64_t, std::int64_t> end_by_begin_;  ///< Of the timeslices.
};

}  // namespace fles::farm
