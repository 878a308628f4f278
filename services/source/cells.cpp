#include "services/source/cells.hpp"

#include <algorithm>

namespace fles::farm {

void Cells::add_timeslice(TimeRange core) {
  if (core.begin_ns < core.end_ns) end_by_begin_[core.begin_ns] = core.end_ns;
}

void Cells::forget(const scheduler::RangeSet& unneeded) {
  std::erase_if(end_by_begin_, [&](const auto& core) { return unneeded.covers({core.first, core.second}); });
}

std::int64_t Cells::end_of(std::int64_t ns) const {
  // A cell of CBM's 16 GB timeslice then fits into a slice.
  constexpr std::int64_t kCellsPerTimeslice = 128;
  const TimeRange window = grid_.core(grid_.window_at(ns));
  const auto next = end_by_begin_.upper_bound(window.begin_ns);
  if (next == end_by_begin_.begin() || std::prev(next)->second <= window.begin_ns) return window.end_ns;
  const auto [begin_ns, end_ns] = *std::prev(next);
  const std::int64_t origin_ns = grid_.start_from(begin_ns);
  const std::int64_t cell_ns = grid_.round_up((end_ns - begin_ns) / kCellsPerTimeslice + 1);
  const std::int64_t cell_end_ns = std::min(ns + cell_ns - (ns - origin_ns) % cell_ns, grid_.start_from(end_ns));
  if (!slice_ns_) return cell_end_ns;
  const WindowGrid slices{.length_ns = grid_.round_up(*slice_ns_), .halo_ns = 0};
  return std::min(cell_end_ns, slices.core(slices.window_at(ns)).end_ns);
}

std::vector<std::int64_t> Cells::starts_of_timeslices(TimeRange range) const {
  std::vector<std::int64_t> starts;
  for (auto core = end_by_begin_.lower_bound(range.begin_ns); core != end_by_begin_.lower_bound(range.end_ns); ++core)
    starts.push_back(core->first);
  return starts;
}

}  // namespace fles::farm
