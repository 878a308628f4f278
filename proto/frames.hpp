#pragma once

#include <cstddef>
#include <span>

#include "proto/bytes.hpp"
#include "reco/data/hits.hpp"

// Arrays and hits as raw frames. The frames that are made here point into their arguments. Those that are read are
// measured against each other, and throw FormatError if they disagree.
namespace fles::proto {

template <class T>
[[nodiscard]] std::size_t count_of(Bytes frame) {
  if (frame.size() % sizeof(T) != 0) throw FormatError("a frame ends inside a record");
  return frame.size() / sizeof(T);
}

template <class T>
void read_array(Bytes frame, Column<T>& column) {
  // Growing an empty column neither copies the old values nor doubles the capacity.
  column.clear();
  column.resize(count_of<T>(frame));
  if (!frame.empty()) std::memcpy(column.data(), frame.data(), frame.size());
}

[[nodiscard]] std::size_t bytes_per_hit();
[[nodiscard]] std::size_t hit_columns();

/// One frame for each column of the rows [begin, end), in the order of Hits::for_each_column.
[[nodiscard]] Frames hit_frames(const Hits& hits, std::size_t begin, std::size_t end);
[[nodiscard]] inline Frames hit_frames(const Hits& hits) { return hit_frames(hits, 0, hits.size()); }

[[nodiscard]] std::size_t count_hits(std::span<const Bytes> frames);
/// The frame of `time_ns`, among frames that count_hits() has accepted.
[[nodiscard]] Bytes time_frame(std::span<const Bytes> frames);
/// Replaces the contents of `hits`, and reuses its memory.
void read_hits(std::span<const Bytes> frames, Hits& hits);

}  // namespace fles::proto
