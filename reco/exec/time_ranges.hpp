#pragma once

#include "reco/data/time.hpp"
#include "reco/exec/tables.hpp"

namespace fles {

/// Ranges in order, of which none overlaps another.
struct TimeRanges {
  Table<TimeRange> ranges;

  /// The first that ends after `ns`, or their number.
  [[nodiscard]] FLES_INLINE int first_after(std::int64_t ns) const {
    return first_row_not(0, ranges.size(), [&](int row) { return ranges[row].end_ns <= ns; });
  }

  [[nodiscard]] FLES_INLINE bool contains(std::int64_t ns) const {
    const int row = first_after(ns);
    return row < ranges.size() && ranges[row].begin_ns <= ns;
  }
};

}  // namespace fles
