#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "io/hit_stream.hpp"
#include "reco/data/hits.hpp"
#include "reco/data/time.hpp"

namespace fles::io {

/// Where slices end. They always end on a window border.
struct SliceSize {
  /// At the multiples of this length, after rounding it up to whole windows.
  std::optional<std::int64_t> length_ns{};
  /// Without a length: when the core holds about this many hits.
  std::size_t hits = 0;
};

/// Cuts a stream into the slices that Reconstructor::run takes. Empty windows between slices are skipped.
class Slicer {
 public:
  Slicer(HitStream& stream, WindowGrid windows, SliceSize size);

  /// Moves to the next slice; false after the last.
  [[nodiscard]] bool next();

  [[nodiscard]] TimeRange core() const { return core_; }
  /// The hits of the core and its halo, in time order.
  [[nodiscard]] const Hits& hits() const { return hits_; }

 private:
  [[nodiscard]] std::size_t first_row_from(std::int64_t ns) const;
  [[nodiscard]] TimeRange window_of(std::int64_t ns) const { return windows_.core(windows_.window_at(ns)); }
  void drop_before(std::int64_t ns);
  [[nodiscard]] TimeRange choose_core(std::int64_t first_ns);

  HitStream& stream_;
  WindowGrid windows_;
  SliceSize size_;
  TimeRange core_{-kMaxTimeNs, -kMaxTimeNs};
  Hits hits_;
};

}  // namespace fles::io
