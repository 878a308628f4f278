#include "services/store/packing.hpp"

#include <zstd.h>

#include <algorithm>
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

/// In tiles, so that both sides stay in the cache.
void transpose(const std::byte* from, std::size_t rows, std::size_t columns, std::byte* to) {
  constexpr std::size_t kTile = 64;
  for (std::size_t top = 0; top < rows; top += kTile) {
    for (std::size_t left = 0; left < columns; left += kTile) {
      const std::size_t bottom = std::min(top + kTile, rows);
      const std::size_t right = std::min(left + kTile, columns);
      for (std::size_t column = left; column < right; ++column) {
        for (std::size_t row = top; row < bottom; ++row) to[column * rows + row] = from[row * columns + column];
      }
    }
  }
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
    planes_.clear();
    planes_.resize(size);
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
  for (Column<std::byte>* buffer : {&planes_, &rows_}) {
    buffer->clear();
    buffer->resize(total);
  }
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
