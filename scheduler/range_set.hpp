#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "reco/data/time.hpp"

namespace fles::scheduler {

/// A set of times, or of other integers. Ranges that touch become one, so its size follows the number of holes.
class RangeSet {
 public:
  /// Adds a range that overlaps none of the set, and returns the whole range that it is now part of.
  TimeRange insert(TimeRange range);

  [[nodiscard]] bool overlaps(TimeRange range) const;
  [[nodiscard]] std::size_t ranges() const { return end_by_begin_.size(); }

 private:
  std::map<std::int64_t, std::int64_t> end_by_begin_;
};

}  // namespace fles::scheduler
