#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "io/files/byte_planes.hpp"
#include "io/files/io_threads.hpp"
#include "proto/bytes.hpp"
#include "reco/data/column.hpp"

// Raw frames, compressed:
//
//   uint64 number of frames | uint64 size and uint64 stride of each | zstd frames
//
// A frame is taken for an array of elements of `stride` bytes; see byte_planes.hpp. Each zstd frame holds
// some whole ones, so that several threads can share the work.
namespace fles::farm {

inline constexpr std::size_t kMostFrames = 1024;

class FramePacker {
 public:
  /// Appends to `packed`.
  void pack(std::span<const proto::Bytes> frames, Column<std::byte>& packed);

 private:
  struct Thread {
    io::PlanePacker packer;
    Column<std::byte> code;
  };

  std::array<Thread, io::kMostIoThreads> threads_;
};

class FrameUnpacker {
 public:
  /// The frames last until the next call. Throws FormatError.
  [[nodiscard]] std::span<const proto::Bytes> unpack(proto::Bytes packed);

 private:
  std::array<io::PlaneUnpacker, io::kMostIoThreads> unpackers_;
  Column<std::byte> rows_;
  proto::Frames frames_;
};

}  // namespace fles::farm
