#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "io/slices/feed.hpp"
#include "reco/data/time.hpp"

namespace fles::io {

/// Where slices end. They always end on a window border.
struct SliceSize {
  /// At the multiples of this length, after rounding it up to whole windows.
  std::optional<std::int64_t> length_ns{};
  /// Without a length: when the core holds about this many rows.
  std::size_t rows = 0;
};

/// Cuts a stream of Hits or Digis into slices. Windows between slices, in which no hit can lie, are skipped.
template <class Table>
class Slicer {
 public:
  /// A digi can make a hit up to `digi_halo_ns` away. So the cores cover that much around every digi, and the halo
  /// grows by as much.
  Slicer(Feed<Table>& feed, WindowGrid windows, SliceSize size, std::int64_t digi_halo_ns = 0);

  /// Moves to the next slice; false after the last.
  [[nodiscard]] bool next();

  [[nodiscard]] TimeRange core() const { return core_; }
  /// Those of the core and its halo, in time order.
  [[nodiscard]] const Table& rows() const { return rows_; }

 private:
  [[nodiscard]] TimeRange window_of(std::int64_t ns) const { return windows_.core(windows_.window_at(ns)); }
  [[nodiscard]] std::int64_t choose_end(std::int64_t begin_ns, std::int64_t first_ns);

  Feed<Table>& feed_;
  WindowGrid windows_;  ///< With the whole halo.
  SliceSize size_;
  std::int64_t digi_halo_ns_;
  TimeRange core_;
  Table rows_;
};

}  // namespace fles::io
