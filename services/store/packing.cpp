#include "services/store/packing.hpp"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>
#include <string>
#include <vector>

namespace fles::farm {
namespace {

constexpr std::size_t kWidestRow = 512;
/// A shorter plane does not pay for a code of its own.
constexpr std::size_t kShortestBlock = 512;
constexpr std::size_t kBytesForAFlush = 32;
/// zstd's best is four bytes for a block of 128 KiB.
constexpr std::size_t kBestRatio = 32768;

constexpr std::size_t kSquare = 8;

struct Shape {
  std::uint64_t size;
  std::uint64_t stride;
};

/// The distance at which most bytes repeat. Finding it keeps this file free of the layouts of tracks and events.
std::size_t stride_of(proto::Bytes frame) {
  constexpr std::size_t kSample = 2048;
  std::size_t best = 1;
  std::size_t most = 0;
  const std::size_t widest = std::min(kWidestRow, frame.size() / 4);
  const std::size_t sample = std::min(kSample, frame.size() - widest);
  for (std::size_t stride = 1; stride <= widest; ++stride) {
    if (frame.size() % stride != 0) continue;
    std::size_t equal = 0;
    for (std::size_t at = 0; at < sample; ++at) equal += frame[at] == frame[at + stride] ? 1 : 0;
    // A multiple of the true stride does as well, give or take.
    if (equal > most + most / 8) {
      best = stride;
      most = equal;
    }
  }
  return best;
}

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

__attribute__((flatten)) void transpose(const std::byte* from, std::size_t rows, std::size_t columns, std::byte* to) {
  // With a constant side, the compiler vectorises these.
  if (columns == 1 || rows == 1) {
    std::copy_n(from, rows * columns, to);
  } else if (columns == sizeof(float)) {
    Transposition{from, rows, sizeof(float), to}.copy_from(0, 0);
  } else if (rows == sizeof(float)) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = 0; row < sizeof(float); ++row)
        to[column * sizeof(float) + row] = from[row * columns + column];
    }
  } else {
    Transposition{from, rows, columns, to}.copy_squares();
  }
}

/// It keeps none of the old bytes.
void make_room(Column<std::byte>& buffer, std::size_t bytes) {
  if (buffer.size() >= bytes) return;
  buffer.clear();
  buffer.resize(bytes);
}

std::size_t checked(std::size_t status) {
  if (ZSTD_isError(status) != 0) throw std::runtime_error(std::string("zstd: ") + ZSTD_getErrorName(status));
  return status;
}

void append(Column<std::byte>& to, proto::Bytes bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

void demand(bool condition) {
  if (!condition) throw proto::FormatError("a record cannot be unpacked");
}

}  // namespace

FramePacker::FramePacker() : context_(ZSTD_createCCtx(), &ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
  checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1));
  // Planes gain from their codes rather than from short matches, so a brief search loses nothing.
  checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_minMatch, 7));
  checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_hashLog, 10));
}

void FramePacker::pack(std::span<const proto::Bytes> frames, Column<std::byte>& packed) {
  const std::uint64_t count = frames.size();
  if (count > kMostFrames) throw std::length_error("a record has too many frames");
  std::vector<Shape> shapes;
  std::size_t total = 0;
  for (const proto::Bytes frame : frames) {
    shapes.push_back({frame.size(), stride_of(frame)});
    total += frame.size();
  }
  append(packed, std::as_bytes(std::span(&count, 1)));
  append(packed, proto::bytes_of(shapes));

  const std::size_t start = packed.size();
  packed.resize(start + ZSTD_compressBound(total) + (total / kShortestBlock + 1) * kBytesForAFlush);
  ZSTD_outBuffer out{packed.data() + start, packed.size() - start, 0};
  const auto compress = [&](proto::Bytes bytes, ZSTD_EndDirective mode) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    const std::size_t waiting = checked(ZSTD_compressStream2(context_.get(), &out, &in, mode));
    if (in.pos != in.size || (mode != ZSTD_e_continue && waiting != 0)) throw std::logic_error("zstd lacks room");
  };
  checked(ZSTD_CCtx_reset(context_.get(), ZSTD_reset_session_only));
  checked(ZSTD_CCtx_setPledgedSrcSize(context_.get(), total));
  for (std::size_t index = 0; index < count; ++index) {
    const auto [size, stride] = shapes[index];
    const std::size_t rows = size / stride;
    make_room(planes_, size);
    transpose(frames[index].data(), rows, stride, planes_.data());
    // A flush gives each plane a code of its own, or none if it is noise.
    const ZSTD_EndDirective mode = rows < kShortestBlock ? ZSTD_e_continue : ZSTD_e_flush;
    for (std::size_t at = 0; at < size; at += rows) compress(proto::Bytes(planes_).subspan(at, rows), mode);
  }
  compress({}, ZSTD_e_end);
  packed.resize(start + out.pos);
}

FrameUnpacker::FrameUnpacker() : context_(ZSTD_createDCtx(), &ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

std::span<const proto::Bytes> FrameUnpacker::unpack(proto::Bytes packed) {
  demand(packed.size() >= sizeof(std::uint64_t));
  const auto count = proto::load<std::uint64_t>(packed);
  const proto::Bytes shapes = packed.subspan(sizeof count);
  demand(count <= kMostFrames && count * sizeof(Shape) <= shapes.size());
  const proto::Bytes code = shapes.subspan(count * sizeof(Shape));
  std::size_t total = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const auto [size, stride] = proto::load<Shape>(shapes, index);
    demand(size <= code.size() * kBestRatio - total && stride > 0 && size % stride == 0);
    total += size;
  }
  make_room(planes_, total);
  make_room(rows_, total);
  demand(ZSTD_decompressDCtx(context_.get(), planes_.data(), total, code.data(), code.size()) == total);

  frames_.clear();
  for (std::size_t index = 0, at = 0; index < count; ++index) {
    const auto [size, stride] = proto::load<Shape>(shapes, index);
    if (size > 0) transpose(planes_.data() + at, stride, size / stride, rows_.data() + at);
    frames_.push_back(proto::Bytes(rows_).subspan(at, size));
    at += size;
  }
  return frames_;
}

}  // namespace fles::farm
