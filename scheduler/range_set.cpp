#include "scheduler/range_set.hpp"

#include <iterator>
#include <stdexcept>

namespace fles::scheduler {

TimeRange RangeSet::insert(TimeRange range) {
  if (range.begin_ns >= range.end_ns || overlaps(range)) {
    throw std::invalid_argument("a time range is empty or was settled before");
  }
  auto next = end_by_begin_.lower_bound(range.begin_ns);
  if (next != end_by_begin_.end() && next->first == range.end_ns) {
    range.end_ns = next->second;
    next = end_by_begin_.erase(next);
  }
  if (next != end_by_begin_.begin() && std::prev(next)->second == range.begin_ns) {
    range.begin_ns = std::prev(next)->first;
  }
  end_by_begin_[range.begin_ns] = range.end_ns;
  return range;
}

bool RangeSet::overlaps(TimeRange range) const {
  const auto next = end_by_begin_.lower_bound(range.end_ns);
  return next != end_by_begin_.begin() && std::prev(next)->second > range.begin_ns;
}

}  // namespace fles::scheduler
