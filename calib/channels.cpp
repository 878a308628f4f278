#include "calib/channels.hpp"

#include "calib/median.hpp"
#include "calib/strip_digis.hpp"
#include "reco/detector/mapping.hpp"

namespace fles::calib {
namespace {

/// Neighbouring strips fire together, so counts vary more than Poisson's law says.
bool is_hot(double digis, double expected) { return digis > 10 * expected + 20; }
constexpr double kLeastExpectedOfDead = 25;

}  // namespace

ChannelCounts::ChannelCounts(const Setup& setup) : sensors(setup), pixel_digis_(sensors.modules.size()) {
  for (const PlacedModule& module : sensors.modules)
    strips.emplace_back(module.is_pixels() ? 0 : module.design.channels);
}

void ChannelCounts::add(const Chunk& chunk) {
  constexpr std::size_t kMostPixels = 1 << 21;
  const Digis& digis = chunk.digis;
  for_each_strip_digi(sensors, digis, [&](std::size_t row, std::size_t module) {
    strips[module][digis.channel[row]] += chunk.core.contains(digis.time_ns[row]) ? 1 : 0;
  });
  const SensorsView view = sensors.view();
  for (std::size_t row = 0; sensors.has_pixels() && row < digis.size(); ++row) {
    const ModuleEntry& entry = view.find(digis.address[row]);
    const std::uint32_t channel = digis.channel[row];
    if (!entry.is_pixels || channel >= entry.channels || view.is_masked(entry, channel) ||
        !chunk.core.contains(digis.time_ns[row]))
      continue;
    ++pixel_digis_[entry.module];
    ++pixels_[static_cast<std::uint64_t>(entry.module) << 32U | channel];
  }
  for (std::uint32_t least = 2; pixels_.size() > kMostPixels; least *= 2)
    std::erase_if(pixels_, [&](const auto& pixel) { return pixel.second < least; });
}

void ChannelCounts::find_bad_strips(std::size_t module, std::uint32_t side, std::vector<BadChannel>& bad) const {
  constexpr int kNeighbours = 24;
  const PlacedModule& placed = sensors.modules[module];
  const SensorsView view = sensors.view();
  const ModuleEntry& entry = view.find(placed.design.address);
  const std::uint32_t* const counts = strips[module].data() + side * kStripsPerSide;
  const auto level = [&](int first, int end) {
    return median_of({counts + std::max(first, 0), counts + std::min(end, kStripsPerSide)});
  };
  const auto add = [&](int strip, bool hot, double expected) {
    const std::uint32_t channel = side * kStripsPerSide + strip;
    if (!view.is_masked(entry, channel)) bad.push_back({entry.address, channel, hot, counts[strip], expected});
  };
  const bool touches_hole = abs(placed.design_centre.x) - placed.design.half_size[0] < placed.hole_half_size.x &&
                            abs(placed.design_centre.y) - placed.design.half_size[1] < placed.hole_half_size.y &&
                            placed.hole_half_size.x > 0;
  // A whole ASIC may be hot, and then its neighbours tell nothing.
  const double most_usual = 10 * std::max(level(0, kStripsPerSide), 0.5);
  for (int strip = 0, end = 1; strip < kStripsPerSide; strip = end++) {
    if (counts[strip] > 0) {
      if (!is_hot(counts[strip], 0)) continue;
      const double near = std::max(level(strip - kNeighbours, strip + kNeighbours + 1), 0.5);
      const double expected = touches_hole ? near : std::min(near, most_usual);
      if (is_hot(counts[strip], expected)) add(strip, true, expected);
      continue;
    }
    while (end < kStripsPerSide && counts[end] == 0) ++end;
    const double before = level(strip - kNeighbours, strip), behind = level(end, end + kNeighbours);
    const bool is_at_edge = strip == 0 || end == kStripsPerSide;
    const double expected = is_at_edge ? std::max(before, behind) : std::min(before, behind);
    const double independent = 1 + (end - strip - 1) / 3.0;
    // The hole, the overlap of ladders or the edge of a beam leave strips dark too.
    const bool may_be_dark =
        touches_hole ? end - strip > 1 : is_at_edge && (end - strip) % static_cast<int>(kAsicChannels) != 0;
    if (may_be_dark || (expected - 1) * independent < kLeastExpectedOfDead) continue;
    for (int dead = strip; dead < end; ++dead) add(dead, false, expected);
  }
}

void ChannelCounts::find_hot_pixels(std::vector<BadChannel>& bad) const {
  constexpr double kPeakOverMean = 100;  // Near the beam.
  for (const auto& [key, digis] : pixels_) {
    const Module& module = sensors.modules[key >> 32U].design;
    const double expected = kPeakOverMean * static_cast<double>(pixel_digis_[key >> 32U]) / module.channels;
    if (is_hot(digis, expected))
      bad.push_back({module.address, static_cast<std::uint32_t>(key), true, digis, expected});
  }
}

std::vector<BadChannel> ChannelCounts::bad_channels() const {
  std::vector<BadChannel> bad;
  for (std::size_t module = 0; module < strips.size(); ++module) {
    for (std::uint32_t side = 0; side < 2 && !strips[module].empty(); ++side) find_bad_strips(module, side, bad);
  }
  find_hot_pixels(bad);
  std::ranges::sort(bad, {}, [](const BadChannel& one) { return std::pair(one.address, one.channel); });
  return bad;
}

}  // namespace fles::calib
