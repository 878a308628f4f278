#include "io/slices/slicer.hpp"

#include <algorithm>

#include "io/slices/rows.hpp"

namespace fles::io {

/// Keeps sums and differences of a slice's times within 64 bits.
constexpr std::int64_t kLongestSliceNs = kMaxTimeNs / 2;
constexpr std::int64_t kBeforeAnyWindowNs = -kMaxTimeNs - kLongestSliceNs;

template <class Table>
Slicer<Table>::Slicer(Feed<Table>& feed, WindowGrid windows, SliceSize size, std::int64_t digi_halo_ns)
    : feed_(feed),
      windows_{windows.length_ns, windows.halo_ns + digi_halo_ns},
      size_(size),
      digi_halo_ns_(digi_halo_ns),
      core_{kBeforeAnyWindowNs, kBeforeAnyWindowNs} {}

template <class Table>
bool Slicer<Table>::next() {
  // The first row that can have a hit behind this core may have been read already.
  const std::size_t ahead = first_row_from(rows_, core_.end_ns - digi_halo_ns_);
  const std::optional<std::int64_t> first_ns = ahead < rows_.size() ? rows_.time_ns[ahead] : feed_.next_time();
  if (!first_ns) return false;

  const std::int64_t begin_ns = std::max(core_.end_ns, window_of(*first_ns - digi_halo_ns_).begin_ns);
  drop_first_rows(rows_, first_row_from(rows_, begin_ns - windows_.halo_ns));
  core_ = {begin_ns, choose_end(begin_ns, *first_ns)};
  feed_.read_before(windows_.with_halo(core_).end_ns, rows_);
  return true;
}

template <class Table>
std::int64_t Slicer<Table>::choose_end(std::int64_t begin_ns, std::int64_t first_ns) {
  if (size_.length_ns) {
    const WindowGrid slices{windows_.round_up(std::min(*size_.length_ns, kLongestSliceNs)), 0};
    return slices.core(slices.window_at(begin_ns)).end_ns;
  }
  const std::size_t wanted = first_row_from(rows_, std::max(begin_ns, first_ns)) + std::max<std::size_t>(size_.rows, 1);
  if (rows_.size() < wanted) feed_.read_before(first_ns + kLongestSliceNs, rows_, wanted - rows_.size());
  return window_of(rows_.size() < wanted ? rows_.time_ns.back() + digi_halo_ns_ : rows_.time_ns[wanted - 1]).end_ns;
}

template class Slicer<Hits>;
template class Slicer<Digis>;

}  // namespace fles::io
