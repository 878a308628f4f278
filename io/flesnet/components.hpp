#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "io/flesnet/records.hpp"

// After a failed transfer, flesnet lists a component that holds whatever was in its buffer. These find such ones.
namespace fles::io::flesnet {

[[nodiscard]] bool holds_sts(const Component& component);

/// The least time between two of its microslices. Zero if it has only one.
[[nodiscard]] std::int64_t microslice_ns(const Component& component);

[[nodiscard]] bool has_valid_header(const MicrosliceDescriptor& descriptor);

/// A component's descriptors and payloads.
struct Block {
  std::uint64_t position, size;
  std::string_view bytes{};  ///< All of it, or only the descriptors.
};

/// The `count` microslices of a component's block. Nothing unless all have a valid header, are of one channel and in
/// order, and have payloads of their own within the block.
[[nodiscard]] std::optional<std::vector<Microslice>> split_block(const Block& block, std::uint64_t count);

/// Drops and counts the components that belong to another time.
void drop_stale_components(Timeslice& timeslice);

}  // namespace fles::io::flesnet
