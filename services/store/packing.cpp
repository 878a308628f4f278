#include "services/store/packing.hpp"

#include <algorithm>
#include <cstdint>
#include <new>
#include <vector>

namespace fles::farm {
namespace {

constexpr std::size_t kWidestRow = 512;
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

void append(Column<std::byte>& to, proto::Bytes bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

void demand(bool condition) {
  if (!condition) throw proto::FormatError("a record cannot be unpacked");
}

}  // namespace

void FramePacker::pack(std::span<const proto::Bytes> frames, Column<std::byte>& packed) {
  const std::uint64_t count = frames.size();
  if (count > kMostFrames) throw std::length_error("a record has too many frames");
  std::vector<Shape> shapes;
  for (const proto::Bytes frame : frames) {
    shapes.push_back({frame.size(), stride_of(frame)});
    packer_.add(frame, shapes.back().stride);
  }
  append(packed, std::as_bytes(std::span(&count, 1)));
  append(packed, proto::bytes_of(shapes));

  packer_.finish(packed);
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
  demand(unpacker_.open(code, total));
  rows_.clear();
  rows_.resize(total);
  frames_.clear();
  for (std::size_t index = 0, at = 0; index < count; ++index) {
    const auto [size, stride] = proto::load<Shape>(shapes, index);
    unpacker_.take(at, stride, std::span(rows_).subspan(at, size));
    frames_.push_back(proto::Bytes(rows_).subspan(at, size));
    at += size;
  }
  return frames_;
}

}  // namespace fles::farm
