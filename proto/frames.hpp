#pragma once

#include <cstddef>
#include <span>

#include "proto/bytes.hpp"
#include "reco/data/hits.hpp"
#include "reco/data/tracks.hpp"

// Hits and tracks as raw frames. The frames that are made here point into their arguments. Those that are read are
// measured against each other, and throw FormatError if they disagree.
namespace fles::proto {

[[nodiscard]] std::size_t bytes_per_hit();

/// One frame for each column of the rows [begin, end), in the order of Hits::for_each_column.
[[nodiscard]] Frames hit_frames(const Hits& hits, std::size_t begin, std::size_t end);
[[nodiscard]] inline Frames hit_frames(const Hits& hits) { return hit_frames(hits, 0, hits.size()); }

[[nodiscard]] std::size_t count_hits(std::span<const Bytes> frames);
/// The frame of `time_ns`, among frames that count_hits() has accepted.
[[nodiscard]] Bytes time_frame(std::span<const Bytes> frames);
/// Replaces the contents of `hits`, and reuses its memory.
void read_hits(std::span<const Bytes> frames, Hits& hits);

/// Frames for the tracks, their hit ids and the flagged windows, and then the columns of `flagged_hits`.
[[nodiscard]] Frames result_frames(const Tracks& tracks, const Hits& flagged_hits);

struct ResultCounts {
  std::size_t tracks;
  std::size_t windows_flagged;
};
[[nodiscard]] ResultCounts count_result(std::span<const Bytes> frames);
/// Replaces the columns of `tracks`, but not its totals, and `flagged_hits`.
void read_result(std::span<const Bytes> frames, Tracks& tracks, Hits& flagged_hits);

}  // namespace fles::proto
