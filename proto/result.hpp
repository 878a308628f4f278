#pragma once

#include <span>

#include "proto/bytes.hpp"
#include "proto/results.pb.h"
#include "reco/data/slice_output.hpp"

// A slice's output as a SliceResult and its raw frames, whose columns that names.
namespace fles::proto {

/// Sets the fields of `header`, all but the slice, attempt and worker. The frames point into `output`.
[[nodiscard]] Frames write_result(const SliceOutput& output, SliceResult& header);

/// Throws FormatError unless all sizes agree, and every index lies within its frame or the menu.
void check_result(const SliceResult& header, std::span<const Bytes> frames, const Legend& legend);

/// Replaces the contents of `output`. Beyond check_result(), it demands that events and tracks which are named exist,
/// and that records and hits are in order.
void read_result(const SliceResult& header, std::span<const Bytes> frames, const Legend& legend, SliceOutput& output);

/// In the core, given or found.
[[nodiscard]] std::uint64_t count_hits(const SliceResult& header);

/// Those that are kept. Throws FormatError.
[[nodiscard]] std::size_t count_tracks(const SliceResult& header, std::span<const Bytes> frames);

/// The data of a slice that has failed. It names the frames in `header`, and they point into the tables.
[[nodiscard]] Frames write_raw_data(const Hits& hits, const Digis& digis, LostSlice& header);
/// Replaces the contents of the tables. Throws FormatError.
void read_raw_data(const LostSlice& header, std::span<const Bytes> frames, Hits& hits, Digis& digis);

[[nodiscard]] SelectionCounts decode(const Counts& message);

/// Adds the figures of one slice, or of several.
void add(HitFinding& total, const HitFinding& part);

}  // namespace fles::proto
