#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "reco/data/column.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;
// NOLINTEND(readability-identifier-naming)

// The compression of slice files and store files. An array is stored as the first byte of every element, then the
// second, and so on, because the same bytes of neighbouring elements are alike. Several arrays make one zstd frame.
namespace fles::io {

class PlanePacker {
 public:
  PlanePacker();

  /// An array whose elements have `stride` bytes.
  void add(std::span<const std::byte> array, std::size_t stride);
  /// Appends the frame of the arrays since the last call.
  void finish(Column<std::byte>& packed);

 private:
  std::shared_ptr<ZSTD_CCtx_s> context_;
  Column<std::byte> planes_;
  std::vector<std::size_t> plane_ends_;  ///< Of those that get a code of their own.
};

struct FrameSizes {
  std::size_t packed, unpacked;
};

/// Of the first zstd frame in `bytes`. Both are zero unless it is whole, and states its size.
[[nodiscard]] FrameSizes measure_frame(std::span<const std::byte> bytes);

class PlaneUnpacker {
 public:
  PlaneUnpacker();

  /// False unless the frame is sound and holds just so many bytes.
  [[nodiscard]] bool open(std::span<const std::byte> frame, std::size_t bytes);
  /// Fills the array that was added after `offset` bytes.
  void take(std::size_t offset, std::size_t stride, std::span<std::byte> array) const;

 private:
  std::shared_ptr<ZSTD_DCtx_s> context_;
  Column<std::byte> planes_;
};

}  // namespace fles::io
