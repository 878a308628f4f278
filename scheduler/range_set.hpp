#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "reco/data/time.hpp"

namespace fles::scheduler {

/// A set of times. Ranges that touch or overlap become one, so its size follows the number of holes.
class RangeSet {
 public:
  void insert(TimeRange range);
  /// Forgets the ranges that end at or before `ns`.
  void erase_until(std::int64_t ns);

  [[nodiscard]] bool overlaps(TimeRange range) const;
  [[nodiscard]] bool covers(TimeRange range) const;
  [[nodiscard]] std::size_t ranges() const { return end_by_begin_.size(); }

 private:
  std::map<std::int64_t, std::int64_t> end_by_begin_;
};

}  // namespace fles::scheduler
