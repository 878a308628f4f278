#pragma once

#include <deque>

#include "proto/bytes.hpp"
#include "proto/wire.pb.h"
#include "reco/data/slice_input.hpp"

// The components of a slice as raw frames, on their way to a worker. Hits and digis have a frame for each column. Raw
// words have one that lists their epochs, and then the stretches of memory in which those lie.

namespace fles::proto {

using ComponentList = google::protobuf::RepeatedPtrField<Component>;

/// Memory that views of a slice point into, beside that of its frames.
struct ComponentMemory {
  std::deque<Column<std::byte>> bytes;
  std::deque<std::vector<EpochWords>> epochs;
};

/// Appends to `components` and `frames`, which point into the slice's data and into `memory`.
void write_components(const SliceInput& slice, ComponentList& components, Frames& frames, ComponentMemory& memory);

/// The views point into the frames and into `memory`. Throws FormatError.
[[nodiscard]] SliceInput read_components(const ComponentList& components, std::span<const Bytes> frames,
                                         ComponentMemory& memory);

}  // namespace fles::proto
