#include "io/slicer.hpp"

#include <algorithm>

namespace fles::io {

/// Keeps sums and differences of a slice's times within 64 bits.
constexpr std::int64_t kLongestSliceNs = kMaxTimeNs / 2;

Slicer::Slicer(HitStream& stream, WindowGrid windows, SliceSize size)
    : stream_(stream), windows_(windows), size_(size) {}

bool Slicer::next() {
  // The next core starts with the first hit behind this one, which may have been read already as part of the halo.
  const std::size_t ahead = first_row_from(core_.end_ns);
  const std::optional<std::int64_t> first_ns = ahead < hits_.size() ? hits_.time_ns[ahead] : stream_.next_time();
  if (!first_ns) return false;

  drop_before(windows_.with_halo(window_of(*first_ns)).begin_ns);
  core_ = choose_core(*first_ns);
  stream_.read_before(windows_.with_halo(core_).end_ns, hits_);
  return true;
}

std::size_t Slicer::first_row_from(std::int64_t ns) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(hits_.time_ns, ns) - hits_.time_ns.begin());
}

void Slicer::drop_before(std::int64_t ns) {
  const auto rows = static_cast<std::ptrdiff_t>(first_row_from(ns));
  Hits::for_each_column([rows](auto& column) { column.erase(column.begin(), column.begin() + rows); }, hits_);
}

TimeRange Slicer::choose_core(std::int64_t first_ns) {
  const std::int64_t begin_ns = window_of(first_ns).begin_ns;
  if (size_.length_ns) {
    const WindowGrid slices{windows_.round_up(std::min(*size_.length_ns, kLongestSliceNs)), 0};
    return {begin_ns, slices.core(slices.window_at(first_ns)).end_ns};
  }
  const std::size_t wanted = first_row_from(first_ns) + std::max<std::size_t>(size_.hits, 1);
  if (hits_.size() < wanted) stream_.read_before(first_ns + kLongestSliceNs, hits_, wanted - hits_.size());
  const std::int64_t last_ns = hits_.time_ns[std::min(wanted, hits_.size()) - 1];
  return {begin_ns, window_of(last_ns).end_ns};
}

}  // namespace fles::io
