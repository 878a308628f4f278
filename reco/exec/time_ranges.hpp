#pragma once

#include <algorithm>
#include <vector>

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

/// All times within `margin_ns` of any of the ranges, in the form that TimeRanges needs.
[[nodiscard]] inline std::vector<TimeRange> union_of(std::vector<TimeRange> ranges, std::int64_t margin_ns = 0) {
  std::ranges::sort(ranges, {}, &TimeRange::begin_ns);
  std::vector<TimeRange> joined;
  for (const auto [begin_ns, end_ns] : ranges) {
    if (joined.empty() || joined.back().end_ns < begin_ns - margin_ns) {
      joined.push_back({begin_ns - margin_ns, end_ns + margin_ns});
    } else {
      joined.back().end_ns = std::max(joined.back().end_ns, end_ns + margin_ns);
    }
  }
  return joined;
}

}  // namespace fles
