#include "services/source/buffer.hpp"

#include <algorithm>

namespace fles::farm {
namespace {

/// Keeps an announcement well below the largest control message.
constexpr std::size_t kMostCounts = 1 << 16;

bool overlap(TimeRange one, TimeRange other) { return one.begin_ns < other.end_ns && other.begin_ns < one.end_ns; }

}  // namespace

void SourceBuffer::add(std::shared_ptr<const io::Piece> piece) {
  Entry entry{piece->times(), piece->rows(), nullptr};
  if (unneeded_.covers(entry.times)) return;
  if (piece->bytes() <= most_bytes_ - bytes_) {
    bytes_ += piece->bytes();
    entry.piece = std::move(piece);
  }
  entries_.push_back(std::move(entry));
}

void SourceBuffer::add_gap(TimeRange range) {
  if (range.begin_ns < range.end_ns) entries_.push_back({range, 0, nullptr});
}

void SourceBuffer::add(const std::vector<Loss>& losses) {
  if (losses.empty()) return;
  losses_.add(losses);
  losses_.forget(unneeded_);
}

void SourceBuffer::end_loans(double seconds, io::BlockFiller& filler) {
  for (Entry& entry : entries_) {
    if (entry.age.seconds() < seconds) return;
    if (entry.piece && entry.piece->borrows()) entry.piece = entry.piece->without_loans(filler);
  }
}

void SourceBuffer::release(const std::vector<TimeRange>& unneeded) {
  if (unneeded.empty()) return;
  for (const TimeRange range : unneeded) unneeded_.insert(range);
  losses_.forget(unneeded_);
  std::erase_if(entries_, [this](const Entry& entry) {
    const bool goes = unneeded_.covers(entry.times);
    if (goes && entry.piece) bytes_ -= entry.piece->bytes();
    return goes;
  });
}

std::uint64_t SourceBuffer::rows_from(std::int64_t ns) const {
  std::uint64_t rows = losses_.count_from(ns);
  for (auto each = entries_.rbegin(); each != entries_.rend() && each->times.end_ns > ns; ++each) {
    rows += each->piece ? each->piece->rows_from(ns) : each->rows;
  }
  return rows;
}

scheduler::Announcement SourceBuffer::announce(TimeRange range, const Cells& cells) const {
  const WindowGrid& windows = cells.grid();
  range.end_ns = losses_.end_of_announcement(range);
  scheduler::Announcement announcement{range.begin_ns, range.end_ns};
  const auto count = [&](TimeRange times, std::uint64_t rows) {
    const std::int64_t window = windows.window_at(times.begin_ns);
    if (announcement.counts.size() >= kMostCounts &&
        window >= announcement.counts.back().window + announcement.counts.back().windows) {
      range.end_ns = std::min(range.end_ns, windows.core(window).begin_ns);
    }
    if (range.contains(times.begin_ns) && rows > 0)
      announcement.counts.push_back({window, rows, windows.window_at(times.end_ns - 1) + 1 - window});
  };
  const auto first =
      std::ranges::partition_point(entries_, [&](const Entry& entry) { return entry.times.end_ns <= range.begin_ns; });
  for (auto each = first; each != entries_.end() && each->times.begin_ns < range.end_ns; ++each) {
    if (each->piece) {
      each->piece->count_groups(
          range, [&](std::int64_t ns) { return cells.end_of(ns); }, count);
      continue;
    }
    announcement.gaps.push_back(each->times);
    // Counts at both ends make the slices cover the gap.
    count({each->times.begin_ns, each->times.begin_ns + 1}, each->rows - each->rows / 2);
    count({each->times.end_ns - 1, each->times.end_ns}, each->rows / 2);
  }
  announcement.complete_until_ns = range.end_ns;
  losses_.fill(announcement);
  return announcement;
}

std::optional<std::vector<SliceInput>> SourceBuffer::cut_out(TimeRange range) const {
  std::vector<SliceInput> parts;
  for (const Entry& entry : entries_) {
    if (!overlap(entry.times, range)) continue;
    if (!entry.piece) return std::nullopt;
    entry.piece->add_components(range, parts.emplace_back(SliceInput{.owner = entry.piece}));
  }
  if (parts.empty()) parts.emplace_back();
  return parts;
}

}  // namespace fles::farm
