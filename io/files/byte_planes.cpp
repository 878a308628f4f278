#include "io/files/byte_planes.hpp"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>

namespace fles::io {
namespace {

constexpr std::size_t kSquare = 8;

/// A matrix of bytes, row by row, and the place for its transpose.
struct Transposition {
  const std::byte* __restrict from;
  std::size_t rows;
  std::size_t columns;
  std::byte* __restrict to;

  void copy_from(std::size_t top, std::size_t left) const {
    for (std::size_t row = top; row < rows; ++row) {
      for (std::size_t column = left; column < columns; ++column)
        to[column * rows + row] = from[row * columns + column];
    }
  }

  /// Eight by eight bytes in registers: it swaps the corners of ever smaller squares.
  void copy_square(std::size_t top, std::size_t left) const {
    std::array<std::uint64_t, kSquare> words{};
    for (std::size_t i = 0; i < kSquare; ++i) std::memcpy(&words[i], &from[(top + i) * columns + left], kSquare);
    const auto swap_corners = [&](std::size_t size, std::uint64_t mask) {
      for (std::size_t i = 0; i < kSquare; ++i) {
        if ((i & size) != 0) continue;
        const std::uint64_t difference = ((words[i] >> (8 * size)) ^ words[i + size]) & mask;
        words[i] ^= difference << (8 * size);
        words[i + size] ^= difference;
      }
    };
    swap_corners(4, 0x00000000FFFFFFFF);
    swap_corners(2, 0x0000FFFF0000FFFF);
    swap_corners(1, 0x00FF00FF00FF00FF);
    for (std::size_t i = 0; i < kSquare; ++i) std::memcpy(&to[(left + i) * rows + top], &words[i], kSquare);
  }

  /// In tiles, so that both sides stay in the cache.
  void copy_squares() const {
    constexpr std::size_t kTile = 64;
    const std::size_t bottom = rows - rows % kSquare;
    const std::size_t right = columns - columns % kSquare;
    for (std::size_t top = 0; top < bottom; top += kTile) {
      for (std::size_t left = 0; left < right; left += kTile) {
        for (std::size_t column = left; column < std::min(left + kTile, right); column += kSquare) {
          for (std::size_t row = top; row < std::min(top + kTile, bottom); row += kSquare) copy_square(row, column);
        }
      }
    }
    copy_from(0, right);
    copy_from(bottom, 0);
  }
};

/// With a constant side, the compiler vectorises these loops. False if neither side has that length.
template <std::size_t kSide>
bool transpose_narrow(const std::byte* __restrict from, std::size_t rows, std::size_t columns,
                      std::byte* __restrict to) {
  if (columns == kSide) {
    Transposition{from, rows, kSide, to}.copy_from(0, 0);
  } else if (rows == kSide) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = 0; row < kSide; ++row) to[column * kSide + row] = from[row * columns + column];
    }
  }
  return columns == kSide || rows == kSide;
}

__attribute__((flatten)) void transpose(const std::byte* from, std::size_t rows, std::size_t columns, std::byte* to) {
  if (transpose_narrow<1>(from, rows, columns, to) || transpose_narrow<2>(from, rows, columns, to) ||
      transpose_narrow<4>(from, rows, columns, to))
    return;
  Transposition{from, rows, columns, to}.copy_squares();
}

std::size_t zstd_result(std::size_t status) {
  if (ZSTD_isError(status) != 0) throw std::runtime_error(std::string("zstd: ") + ZSTD_getErrorName(status));
  return status;
}

}  // namespace

PlanePacker::PlanePacker() : context_(ZSTD_createCCtx(), &ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
  zstd_result(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1));
  // Planes gain from their codes rather than from short matches, so a brief search loses nothing.
  zstd_result(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_minMatch, 7));
  zstd_result(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_hashLog, 10));
}

void PlanePacker::add(std::span<const std::byte> array, std::size_t stride) {
  constexpr std::size_t kShortestOwnCode = 512;
  const std::size_t start = planes_.size();
  const std::size_t rows = array.size() / stride;
  planes_.resize(start + array.size());
  transpose(array.data(), rows, stride, planes_.data() + start);
  for (std::size_t plane = 1; plane <= stride && rows >= kShortestOwnCode; ++plane)
    plane_ends_.push_back(start + plane * rows);
}

void PlanePacker::finish(Column<std::byte>& packed) {
  constexpr std::size_t kBytesForAFlush = 32;
  const std::size_t start = packed.size();
  packed.resize(start + ZSTD_compressBound(planes_.size()) + (plane_ends_.size() + 1) * kBytesForAFlush);
  ZSTD_outBuffer out{packed.data() + start, packed.size() - start, 0};
  ZSTD_inBuffer in{planes_.data(), 0, 0};
  const auto compress_until = [&](std::size_t end, ZSTD_EndDirective mode) {
    in.size = end;
    if (zstd_result(ZSTD_compressStream2(context_.get(), &out, &in, mode)) != 0)
      throw std::logic_error("zstd lacks room");
  };
  zstd_result(ZSTD_CCtx_reset(context_.get(), ZSTD_reset_session_only));
  zstd_result(ZSTD_CCtx_setPledgedSrcSize(context_.get(), planes_.size()));
  // A flush gives each plane a code of its own, or none if it is noise.
  for (const std::size_t end : plane_ends_) compress_until(end, ZSTD_e_flush);
  compress_until(planes_.size(), ZSTD_e_end);
  packed.resize(start + out.pos);
  planes_.clear();
  plane_ends_.clear();
}

FrameSizes measure_frame(std::span<const std::byte> bytes) {
  const std::size_t packed = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
  const std::size_t unpacked = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  return ZSTD_isError(packed) != 0 || unpacked >= ZSTD_CONTENTSIZE_ERROR ? FrameSizes{} : FrameSizes{packed, unpacked};
}

PlaneUnpacker::PlaneUnpacker() : context_(ZSTD_createDCtx(), &ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

bool PlaneUnpacker::open(std::span<const std::byte> frame, std::size_t bytes) {
  planes_.clear();  // So that growing copies nothing.
  planes_.resize(bytes);
  return ZSTD_decompressDCtx(context_.get(), planes_.data(), bytes, frame.data(), frame.size()) == bytes;
}

void PlaneUnpacker::take(std::size_t offset, std::size_t stride, std::span<std::byte> array) const {
  if (!array.empty()) transpose(planes_.data() + offset, stride, array.size() / stride, array.data());
}

}  // namespace fles::io
