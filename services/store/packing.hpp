#pragma once

#include <cstddef>
#include <span>

#include "io/files/byte_planes.hpp"
#include "proto/bytes.hpp"
#include "reco/data/column.hpp"

// Raw frames, compressed:
//
//   uint64 number of frames | uint64 size and uint64 stride of each | one zstd frame
//
// A frame is taken for an array of elements of `stride` bytes; see byte_planes.hpp.
namespace fles::farm {

inline constexpr std::size_t kMostFrames = 1024;

class FramePacker {
 public:
  /// Appends to `packed`.
  void pack(std::span<const proto::Bytes> frames, Column<std::byte>& packed);

 private:
  io::PlanePacker packer_;
};

class FrameUnpacker {
 public:
  /// The frames last until the next call. Throws FormatError.
  [[nodiscard]] std::span<const proto::Bytes> unpack(proto::Bytes packed);

 private:
  io::PlaneUnpacker unpacker_;
  Column<std::byte> rows_;
  proto::Frames frames_;
};

}  // namespace fles::farm
