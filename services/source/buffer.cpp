#include "services/source/buffer.hpp"

#include <algorithm>
#include <utility>

#include "io/slices/rows.hpp"
#include "proto/frames.hpp"
#include "proto/time.hpp"

namespace fles::farm {
namespace {

/// Keeps an announcement well below the largest control message.
constexpr int kMostWindows = 1 << 16;

bool overlap(TimeRange one, TimeRange other) { return one.begin_ns < other.end_ns && other.begin_ns < one.end_ns; }

}  // namespace

template <class Table>
void SourceBuffer<Table>::add(std::shared_ptr<const Table> rows) {
  Microslice microslice{{rows->time_ns.front(), rows->time_ns.back() + 1}, rows->size(), nullptr};
  if (unneeded_.covers(microslice.times)) return;
  if (microslice.size <= most_rows_ - rows_) {
    rows_ += microslice.size;
    // While the rows are in the cache.
    microslice.digests = proto::digests_of(proto::frames_of(*rows));
    microslice.rows = std::move(rows);
  }
  microslices_.push_back(std::move(microslice));
}

template <class Table>
void SourceBuffer<Table>::add_gap(TimeRange range) {
  if (range.begin_ns < range.end_ns) microslices_.push_back({range, 0, nullptr});
}

template <class Table>
void SourceBuffer<Table>::release(const std::vector<TimeRange>& unneeded) {
  if (unneeded.empty()) return;
  for (const TimeRange range : unneeded) unneeded_.insert(range);
  std::erase_if(microslices_, [this](const Microslice& microslice) {
    const bool goes = unneeded_.covers(microslice.times);
    if (goes && microslice.rows) rows_ -= microslice.size;
    return goes;
  });
}

template <class Table>
std::uint64_t SourceBuffer<Table>::rows_from(std::int64_t ns) const {
  std::uint64_t rows = 0;
  for (auto each = microslices_.rbegin(); each != microslices_.rend() && each->times.end_ns > ns; ++each) {
    rows += each->size - (each->rows ? io::first_row_from(*each->rows, ns) : 0);
  }
  return rows;
}

template <class Table>
proto::Announcement SourceBuffer<Table>::announce(TimeRange range, WindowGrid windows) const {
  proto::Announcement announcement;
  const auto count = [&](std::int64_t ns, std::uint64_t rows) {
    const std::int64_t window = windows.window_at(ns);
    if (announcement.windows_size() >= kMostWindows && window > *announcement.windows().rbegin()) {
      range.end_ns = std::min(range.end_ns, windows.core(window).begin_ns);
    }
    if (!range.contains(ns) || rows == 0) return;
    announcement.add_windows(window);
    announcement.add_hits(rows);
  };
  const auto first = std::ranges::partition_point(
      microslices_, [&](const Microslice& microslice) { return microslice.times.end_ns <= range.begin_ns; });
  for (auto each = first; each != microslices_.end() && each->times.begin_ns < range.end_ns; ++each) {
    if (!each->rows) {
      *announcement.add_gaps() = proto::encode(each->times);
      // Counts at both ends make the slices cover the gap.
      count(each->times.begin_ns, each->size - each->size / 2);
      count(each->times.end_ns - 1, each->size / 2);
      continue;
    }
    const Table& rows = *each->rows;
    for (std::size_t row = io::first_row_from(rows, range.begin_ns);
         row < rows.size() && rows.time_ns[row] < range.end_ns;) {
      const std::int64_t ns = rows.time_ns[row];
      const std::size_t end =
          io::first_row_from(rows, std::min(range.end_ns, windows.core(windows.window_at(ns)).end_ns));
      count(ns, end - std::exchange(row, end));
    }
  }
  announcement.set_since_ns(range.begin_ns);
  announcement.set_complete_until_ns(range.end_ns);
  return announcement;
}

template <class Table>
std::optional<std::vector<Payload>> SourceBuffer<Table>::cut_out(TimeRange range) const {
  std::vector<Payload> parts;
  for (const Microslice& microslice : microslices_) {
    if (!overlap(microslice.times, range)) continue;
    if (!microslice.rows) return std::nullopt;
    const std::size_t begin = io::first_row_from(*microslice.rows, range.begin_ns);
    const std::size_t end = io::first_row_from(*microslice.rows, range.end_ns);
    if (begin == end) continue;
    parts.push_back({proto::Columns<Table>::frames(*microslice.rows, begin, end), microslice.rows});
    if (end - begin == microslice.size) parts.back().digests = microslice.digests;
  }
  if (parts.empty()) parts.push_back({proto::frames_of(Table{})});
  return parts;
}

template class SourceBuffer<Hits>;
template class SourceBuffer<Digis>;

}  // namespace fles::farm
