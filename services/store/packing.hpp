#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "proto/bytes.hpp"
#include "reco/data/column.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;
// NOLINTEND(readability-identifier-naming)

// Raw frames, compressed:
//
//   uint64 number of frames | uint64 size and uint64 stride of each | one zstd frame
//
// A frame is taken for rows of `stride` bytes, and stored as the first byte of every row, then the second, and so on,
// because the same bytes of neighbouring rows are alike.
namespace fles::farm {

inline constexpr std::size_t kMostFrames = 1024;

class FramePacker {
 public:
  FramePacker();

  /// Appends to `packed`.
  void pack(std::span<const proto::Bytes> frames, Column<std::byte>& packed);

 private:
  std::shared_ptr<ZSTD_CCtx_s> context_;
  Column<std::byte> planes_;
};

class FrameUnpacker {
 public:
  FrameUnpacker();

  /// The frames last until the next call. Throws FormatError.
  [[nodiscard]] std::span<const proto::Bytes> unpack(proto::Bytes packed);

 private:
  std::shared_ptr<ZSTD_DCtx_s> context_;
  Column<std::byte> planes_;
  Column<std::byte> rows_;
  proto::Frames frames_;
};

}  // namespace fles::farm
