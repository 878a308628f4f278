#pragma once

#include <span>

#include "proto/bytes.hpp"
#include "proto/results.pb.h"
#include "reco/data/slice_output.hpp"

// A slice's output as a SliceResult and its raw frames.
namespace fles::proto {

/// Sets the figures of `header`, all but the slice, attempt and worker. The frames point into `output`.
[[nodiscard]] Frames write_result(const SliceOutput& output, SliceResult& header);

/// Throws FormatError unless all sizes agree, and every index lies within its frame or the menu.
void check_result(const SliceResult& header, std::span<const Bytes> frames, const Legend& legend);

/// Replaces the contents of `output`. Beyond check_result(), it demands that events and tracks which are named exist,
/// and that records and hits are in order.
void read_result(const SliceResult& header, std::span<const Bytes> frames, const Legend& legend, SliceOutput& output);

/// In the core, given or found.
[[nodiscard]] std::uint64_t count_hits(const SliceResult& header);

/// Of frames that check_result() has accepted.
[[nodiscard]] std::size_t count_tracks(std::span<const Bytes> frames);
[[nodiscard]] std::size_t count_flagged_windows(std::span<const Bytes> frames);

[[nodiscard]] SelectionCounts decode(const Counts& message);

}  // namespace fles::proto
