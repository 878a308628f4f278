#include "scheduler/slicer.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace fles::scheduler {

Slicer::Slicer(WindowGrid grid, std::size_t sources, std::optional<std::int64_t> slice_ns, std::int64_t digi_halo_ns)
    : grid_(grid), near_windows_((digi_halo_ns + grid.length_ns - 1) / grid.length_ns), sources_(sources) {
  if (sources == 0) throw std::invalid_argument("a run needs a source");
  if (slice_ns) windows_per_slice_ = grid.round_up(std::min(*slice_ns, kMaxTimeNs)) / grid.length_ns;
}

void Slicer::announce(std::size_t source, const Announcement& announcement) {
  Source& from = sources_.at(source);
  if (from.complete_until_ns == kEndOfTime || announcement.complete_until_ns < from.complete_until_ns) {
    throw std::invalid_argument("an announcement goes back in time");
  }
  std::int64_t earliest = grid_.window_at(from.complete_until_ns);
  const std::int64_t latest = grid_.window_at(std::min(announcement.complete_until_ns, kMaxTimeNs));
  for (const WindowCount& count : announcement.counts) {
    if (count.window < earliest || count.window > latest || count.hits == 0) {
      throw std::invalid_argument("an announced window is empty or out of order");
    }
    earliest = count.window;
  }
  for (const WindowCount& count : announcement.counts) {
    from.counts.push_back(count);
    from.announced += count.hits;
  }
  from.complete_until_ns = announcement.complete_until_ns;
}

std::optional<Slice> Slicer::cut(std::uint64_t target_hits) {
  const std::int64_t complete = complete_until_ns();
  const std::int64_t first_incomplete =
      complete == kEndOfTime ? kEndOfTime : grid_.window_at(complete - grid_.halo_ns) - near_windows_;
  for (auto window = next_window(); window && *window < std::min(first_incomplete, limit_); window = next_window()) {
    grow_by(*window);
    if (windows_per_slice_) {
      const WindowGrid slices{.length_ns = *windows_per_slice_, .halo_ns = 0};
      limit_ = slices.core(slices.window_at(*window)).end_ns;
    } else if (growing_.hits >= target_hits) {
      limit_ = *window + 1;
    }
  }
  if (!is_growing() || first_incomplete < limit_) return std::nullopt;
  limit_ = kEndOfTime;
  return std::exchange(growing_, {.number = growing_.number + 1, .since_ns = growing_.core.end_ns});
}

bool Slicer::exhausted() const { return complete_until_ns() == kEndOfTime && !is_growing() && !next_window(); }

bool Slicer::is_last(std::size_t source) const { return sources_[source].complete_until_ns == complete_until_ns(); }

std::int64_t Slicer::complete_until_ns() const {
  std::int64_t earliest = kEndOfTime;
  for (const Source& source : sources_) earliest = std::min(earliest, source.complete_until_ns);
  return earliest;
}

std::optional<std::int64_t> Slicer::next_window() const {
  if (first_uncut_ < owed_until_) return first_uncut_;
  std::optional<std::int64_t> earliest;
  for (const Source& source : sources_) {
    if (!source.counts.empty()) earliest = std::min(earliest.value_or(kEndOfTime), source.counts.front().window);
  }
  if (!earliest) return std::nullopt;
  return std::max(*earliest - near_windows_, first_uncut_);
}

void Slicer::grow_by(std::int64_t window) {
  first_uncut_ = window + 1;
  if (!is_growing()) growing_.core = grid_.core(window);
  growing_.core.end_ns = grid_.core(window).end_ns;
  for (Source& source : sources_) {
    for (; !source.counts.empty() && source.counts.front().window == window; source.counts.pop_front()) {
      source.sliced += source.counts.front().hits;
      growing_.hits += source.counts.front().hits;
      owed_until_ = first_uncut_ + near_windows_;
    }
  }
}

}  // namespace fles::scheduler
