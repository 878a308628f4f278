#include "scheduler/range_set.hpp"

#include <algorithm>
#include <iterator>

namespace fles::scheduler {

void RangeSet::insert(TimeRange range) {
  if (range.begin_ns >= range.end_ns) return;
  auto next = end_by_begin_.upper_bound(range.begin_ns);
  if (next != end_by_begin_.begin() && std::prev(next)->second >= range.begin_ns) --next;
  for (; next != end_by_begin_.end() && next->first <= range.end_ns; next = end_by_begin_.erase(next)) {
    range = {std::min(range.begin_ns, next->first), std::max(range.end_ns, next->second)};
  }
  end_by_begin_.emplace(range.begin_ns, range.end_ns);
}

void RangeSet::erase_until(std::int64_t ns) {
  while (!end_by_begin_.empty() && end_by_begin_.begin()->second <= ns) end_by_begin_.erase(end_by_begin_.begin());
}

bool RangeSet::overlaps(TimeRange range) const {
  const auto next = end_by_begin_.lower_bound(range.end_ns);
  return next != end_by_begin_.begin() && std::prev(next)->second > range.begin_ns;
}

bool RangeSet::covers(TimeRange range) const {
  const auto next = end_by_begin_.upper_bound(range.begin_ns);
  return next != end_by_begin_.begin() && std::prev(next)->second >= range.end_ns;
}

}  // namespace fles::scheduler
