#include "io/flesnet/components.hpp"

#include <algorithm>

#include "io/flesnet/sts_words.hpp"
#include "reco/data/time.hpp"

namespace fles::io::flesnet {
namespace {

/// No overlap is as long, and no timeslice that does not state its length.
constexpr std::uint64_t kFarNs = 10'000'000'000;

bool fits_core(const std::vector<Microslice>& microslices, std::uint64_t start, std::uint64_t duration) {
  const std::uint64_t first = microslices.front().descriptor.idx;
  const std::uint64_t last = microslices.back().descriptor.idx;
  if (std::max({last, start, duration}) >= kMaxTimeNs) return false;
  const std::uint64_t end = start + duration;
  if (first + kFarNs < start || last > end + kFarNs || first >= end + duration) return false;
  // The timeslice before reaches into this core with its overlap, but starts too early and ends too early.
  const std::uint64_t spacing = microslices.size() > 1 ? (last - first) / (microslices.size() - 1) : 0;
  return first + duration > start || last + spacing >= end;
}

/// The older forms state no time, and other systems may count microslices. So the STS components check each other.
std::size_t drop_outvoted(std::vector<Component>& components) {
  std::vector<std::uint64_t> starts;
  for (const Component& component : components) {
    if (holds_sts(component)) starts.push_back(component.microslices[0].descriptor.idx);
  }
  if (starts.empty()) return 0;
  std::ranges::sort(starts);
  const std::uint64_t median = starts[(starts.size() - 1) / 2];
  return std::erase_if(components, [median](const Component& component) {
    return holds_sts(component) && !fits_core(component.microslices, median, kFarNs);
  });
}

}  // namespace

bool holds_sts(const Component& component) {
  return !component.microslices.empty() && is_sts(component.microslices[0].descriptor);
}

std::int64_t microslice_ns(const Component& component) {
  std::uint64_t least = 0;
  for (std::size_t m = 1; m < component.microslices.size(); ++m) {
    const std::uint64_t step = component.microslices[m].descriptor.idx - component.microslices[m - 1].descriptor.idx;
    least = m == 1 ? step : std::min(least, step);
  }
  return as_time(least);
}

bool has_valid_header(const MicrosliceDescriptor& descriptor) {
  return descriptor.hdr_id == MicrosliceDescriptor::kHeaderId &&
         descriptor.hdr_ver == MicrosliceDescriptor::kHeaderVersion;
}

std::optional<std::vector<Microslice>> split_block(const Block& block, std::uint64_t count) {
  if (count > block.bytes.size() / sizeof(MicrosliceDescriptor)) return std::nullopt;
  const std::uint64_t first_payload = count * sizeof(MicrosliceDescriptor);
  const std::uint64_t payloads = block.size - first_payload;
  std::vector<Microslice> microslices;
  std::uint64_t taken = 0;
  for (std::size_t m = 0; m < count; ++m) {
    const auto first = load<MicrosliceDescriptor>(block.bytes);
    const auto own = load<MicrosliceDescriptor>(block.bytes, m);
    if (!has_valid_header(own) || own.eq_id != first.eq_id || own.sys_id != first.sys_id) return std::nullopt;
    if (m > 0 && own.idx <= microslices.back().descriptor.idx) return std::nullopt;
    Microslice microslice{own};
    if (own.size > 0) {
      const std::uint64_t begin = own.offset - first.offset;
      if (begin < taken || begin > payloads || own.size > payloads - begin) return std::nullopt;
      if (block.bytes.size() == block.size) microslice.payload = block.bytes.substr(first_payload + begin, own.size);
      microslice.position = block.position + first_payload + begin;
      taken = begin + own.size;
    }
    microslices.push_back(microslice);
  }
  return microslices;
}

void drop_stale_components(Timeslice& timeslice) {
  if (timeslice.start_time == 0 || timeslice.duration == 0) {
    timeslice.components_dropped += drop_outvoted(timeslice.components);
    return;
  }
  timeslice.components_dropped += std::erase_if(timeslice.components, [&](const Component& component) {
    return !component.microslices.empty() &&
           !fits_core(component.microslices, timeslice.start_time, timeslice.duration);
  });
}

}  // namespace fles::io::flesnet
