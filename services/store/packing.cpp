#include "services/store/packing.hpp"
#include "io/files/io_threads.hpp"
#include "reco/exec/cpu_quota.hpp"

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

/// Consecutive frames that are compressed together.
struct FrameGroup {
  std::size_t first, end;
  proto::Bytes code{};
  std::size_t offset = 0, bytes = 0;  ///< Among all frames, unpacked.
};

int threads_for(std::size_t groups) { return groups > 1 ? default_threads() : 1; }

void demand(bool condition) {
  if (!condition) throw proto::FormatError("a record cannot be unpacked");
}

}  // namespace

void FramePacker::pack(std::span<const proto::Bytes> frames, Column<std::byte>& packed) {
  const std::uint64_t count = frames.size();
  if (count > kMostFrames) throw std::length_error("a record has too many frames");
  constexpr std::size_t kLeastGroupBytes = 1 << 20;
  std::vector<Shape> shapes;
  std::vector<FrameGroup> groups{{0, 0}};
  for (const proto::Bytes frame : frames) {
    if (groups.back().bytes >= kLeastGroupBytes && !frame.empty()) groups.push_back({shapes.size(), shapes.size()});
    shapes.push_back({frame.size(), stride_of(frame)});
    ++groups.back().end;
    groups.back().bytes += frame.size();
  }
  append(packed, std::as_bytes(std::span(&count, 1)));
  append(packed, proto::bytes_of(shapes));
  io::for_each_on_threads(
      groups.size(), threads_for(groups.size()),
      [&](std::size_t group, int thread) {
        auto& [packer, code] = threads_.at(thread);
        for (std::size_t i = groups[group].first; i < groups[group].end; ++i) packer.add(frames[i], shapes[i].stride);
        code.clear();
        packer.finish(code);
      },
      [&](std::size_t /*group*/, int thread) { append(packed, threads_.at(thread).code); });
}

std::span<const proto::Bytes> FrameUnpacker::unpack(proto::Bytes packed) {
  demand(packed.size() >= sizeof(std::uint64_t));
  const auto count = proto::load<std::uint64_t>(packed);
  const proto::Bytes shapes = packed.subspan(sizeof count);
  demand(count <= kMostFrames && count * sizeof(Shape) <= shapes.size());
  proto::Bytes code = shapes.subspan(count * sizeof(Shape));
  std::size_t total = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const auto [size, stride] = proto::load<Shape>(shapes, index);
    demand(size <= code.size() * kBestRatio - total && stride > 0 && size % stride == 0);
    total += size;
  }
  rows_.clear();
  rows_.resize(total);
  frames_.clear();
  std::vector<FrameGroup> groups;
  for (std::size_t at = 0; groups.empty() || at < total;) {
    const auto [code_bytes, bytes] = io::measure_frame(code);
    demand(code_bytes > 0 && bytes <= total - at);
    FrameGroup& group =
        groups.emplace_back(FrameGroup{frames_.size(), frames_.size(), code.first(code_bytes), at, bytes});
    for (; group.end < count && at + proto::load<Shape>(shapes, group.end).size <= group.offset + bytes; ++group.end) {
      at += frames_.emplace_back(proto::Bytes(rows_).subspan(at, proto::load<Shape>(shapes, group.end).size)).size();
    }
    demand(at == group.offset + bytes);
    code = code.subspan(code_bytes);
  }
  demand(code.empty());
  io::for_each_on_threads(groups.size(), threads_for(groups.size()), [&](std::size_t index, int thread) {
    const FrameGroup& group = groups[index];
    demand(unpackers_.at(thread).open(group.code, group.bytes));
    for (std::size_t i = group.first, at = 0; i < group.end; at += frames_[i++].size()) {
      unpackers_.at(thread).take(at, proto::load<Shape>(shapes, i).stride,
                                 std::span(rows_).subspan(group.offset + at, frames_[i].size()));
    }
  });
  return frames_;
}

}  // namespace fles::farm
