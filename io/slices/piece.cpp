#include "io/slices/piece.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace fles::io {
namespace {

std::size_t row_from(std::span<const std::int64_t> times, std::int64_t ns) {
  return static_cast<std::size_t>(std::ranges::lower_bound(times, ns) - times.begin());
}

}  // namespace

Piece::Piece(Epochs raw, std::shared_ptr<const Digis> digis, std::shared_ptr<const Hits> hits)
    : raw_(std::move(raw)), words_before_{0}, own_digis_(std::move(digis)), own_hits_(std::move(hits)) {
  for (const EpochWords& epoch : raw_.rows) words_before_.push_back(words_before_.back() + epoch.count);
  if (own_digis_) digis_ = view_of(*own_digis_);
  if (own_hits_) hits_ = view_of(*own_hits_);
}

void Piece::move_to(BlockFiller& filler) {
  const auto move = [&]<class T>(std::span<const T>& column) {
    if (column.empty()) return;
    void* const room = filler.make_room(column.size_bytes(), alignof(std::max_align_t), raw_.blocks);
    column = {static_cast<const T*>(std::memcpy(room, column.data(), column.size_bytes())), column.size()};
  };
  Digis::for_each_column(move, digis_);
  Hits::for_each_column(move, hits_);
  own_digis_.reset();
  own_hits_.reset();
}

std::shared_ptr<const Piece> Piece::without_loans(BlockFiller& filler) const {
  const auto copy = std::make_shared<Piece>(*this);
  copy->raw_.copy_borrowed(filler);
  return copy;
}

std::uint64_t Piece::rows_from(std::int64_t ns) const {
  return rows() - words_before_[row_from(raw_.time_ns, ns)] - row_from(digis_.time_ns, ns) -
         row_from(hits_.time_ns, ns);
}

std::uint64_t Piece::bytes() const {
  return raw_.words * kBytesPerWord + digis_.size() * kBytesPerDigi + hits_.size() * kBytesPerHit;
}

TimeRange Piece::times() const {
  TimeRange range{kMaxTimeNs, -kMaxTimeNs};
  for (const std::span<const std::int64_t> times : time_columns()) {
    if (!times.empty()) range = {std::min(range.begin_ns, times.front()), std::max(range.end_ns, times.back() + 1)};
  }
  return range;
}

void Piece::count_windows(TimeRange range, const WindowGrid& grid,
                          const std::function<void(std::int64_t, std::uint64_t)>& count) const {
  count_groups(
      range, [&](std::int64_t ns) { return grid.core(grid.window_at(ns)).end_ns; },
      [&](TimeRange times, std::uint64_t rows) { count(times.begin_ns, rows); });
}

void Piece::count_groups(TimeRange range, const std::function<std::int64_t(std::int64_t)>& end_of,
                         const std::function<void(TimeRange, std::uint64_t)>& count) const {
  for (std::int64_t from_ns = range.begin_ns;;) {
    std::int64_t ns = range.end_ns;
    for (const std::span<const std::int64_t> times : time_columns()) {
      if (const std::size_t row = row_from(times, from_ns); row < times.size()) ns = std::min(ns, times[row]);
    }
    if (ns >= range.end_ns) return;
    from_ns = std::min(range.end_ns, end_of(ns));
    std::int64_t last_ns = ns;
    for (const std::span<const std::int64_t> times : time_columns()) {
      if (const std::size_t row = row_from(times, from_ns); row > 0) last_ns = std::max(last_ns, times[row - 1]);
    }
    count({ns, last_ns + 1}, rows_from(ns) - rows_from(from_ns));
  }
}

void Piece::add_components(TimeRange range, SliceInput& slice) const {
  const std::size_t first = row_from(raw_.time_ns, range.begin_ns);
  if (const std::size_t end = row_from(raw_.time_ns, range.end_ns); first < end)
    slice.raw.push_back(std::span(raw_.rows).subspan(first, end - first));
  if (const DigisView digis = within(digis_, range); digis.size() > 0) slice.digis.push_back(digis);
  if (const HitsView hits = within(hits_, range); hits.size() > 0) slice.hits.push_back(hits);
}

}  // namespace fles::io
