#include "sim/response/electronics.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "sim/draws.hpp"

namespace fles::sim {
namespace {

constexpr std::int64_t kShapingNs = 20;  // Charge on a strip within this time adds up.
constexpr double kPixelThreshold = 150;  // Electrons.
constexpr double kLargestCount = 31;
constexpr double kJitterSigmas = 6;
/// The `crossing` of a Signal that only remembers a digi, for the dead time.
constexpr std::int64_t kFiredBefore = -2;

std::uint64_t channel_key(const Signal& signal) { return std::uint64_t{signal.module} << 32U | signal.channel; }

bool comes_before(const Signal& a, const Signal& b) {
  if (channel_key(a) != channel_key(b)) return channel_key(a) < channel_key(b);
  return std::tie(a.time.ns, a.time.fraction, a.crossing, a.electrons) <
         std::tie(b.time.ns, b.time.fraction, b.crossing, b.electrons);
}

}  // namespace

Electronics::Electronics(const Apparatus& apparatus, const SimulationOptions& options)
    : apparatus_(apparatus), options_(options.response), seed_(options.seed) {
  for (const Station& station : apparatus.setup.stations) {
    if (station.sensor == Sensor::kPixels) lead_ns_ = std::max(lead_ns_, station.readout.frame_ns);
    jitter_ns_ = std::max<std::int64_t>(jitter_ns_, std::llround(kJitterSigmas * station.readout.time_sigma) + 2);
  }
  lead_ns_ += std::llround(apparatus.largest_offset_ns) + 2;
}

bool Electronics::discriminate(std::span<const Signal> pulse) {
  const Signal& first = pulse.front();
  const BuiltModule& module = apparatus_.modules[first.module];
  const Station& station = apparatus_.station_of(module);
  const Readout& readout = station.readout;
  double electrons = 0;
  bool has_noise = false;
  for (const Signal& signal : pulse) {
    electrons += signal.electrons;
    has_noise = has_noise || signal.crossing == kNoise;
  }
  // Noise is made at the rate at which it passes the threshold.
  const bool must_pass = options_.thresholds && !has_noise;
  Digi digi{first.time.ns, module.design.address, first.channel, 1};
  if (station.sensor == Sensor::kPixels) {
    if (must_pass && electrons < kPixelThreshold) return false;
  } else {
    Random random = random_for(seed_, Purpose::kPulse, channel_key(first), static_cast<std::uint64_t>(first.time.ns));
    if (!has_noise) electrons += random.gaussian(options_.charge_noise);
    if (must_pass && electrons < readout.threshold) return false;
    const double counts = 1 + std::floor((electrons - readout.threshold) / readout.electrons_per_count);
    digi.charge = static_cast<std::uint16_t>(std::clamp(counts, 1.0, kLargestCount));
    const bool smear = options_.time_smearing && first.crossing != kNoise;
    const double jitter =
        smear ? std::clamp(random.gaussian(1), -kJitterSigmas, kJitterSigmas) * readout.time_sigma : 0;
    const double walk = options_.calibrated ? 0 : options_.walk_ns / digi.charge;
    digi.time_ns += std::llround(first.time.fraction + jitter + walk);
  }
  const auto first_link = static_cast<std::uint32_t>(fired_links_.size());
  for (const Signal& signal : pulse) {
    if (signal.crossing != kNoise) fired_links_.push_back({0, signal.crossing, signal.particle, signal.electrons});
  }
  fired_.push_back({digi, first_link, static_cast<std::uint32_t>(fired_links_.size()) - first_link});
  return true;
}

void Electronics::read_channel(std::span<const Signal> signals, std::int64_t horizon_ns) {
  const BuiltModule& module = apparatus_.modules[signals.front().module];
  if (std::ranges::binary_search(module.dead, signals.front().channel)) return;
  const bool strip = module.design.columns == 0;
  const std::int64_t shaping_ns = strip ? kShapingNs : 1;
  const std::int64_t dead_ns = strip ? std::llround(options_.dead_time_ns) : 0;
  const Signal* last_fired = nullptr;
  while (!signals.empty()) {
    const Signal& first = signals.front();
    std::size_t size = 1;
    if (first.crossing == kFiredBefore) {
      last_fired = &first;
    } else if (last_fired == nullptr || first.time.ns >= last_fired->time.ns + dead_ns) {
      if (first.time.ns + shaping_ns > horizon_ns) break;
      while (size < signals.size() && signals[size].time.ns < first.time.ns + shaping_ns) ++size;
      if (discriminate(signals.first(size))) last_fired = &first;
    }
    signals = signals.subspan(size);
  }
  signals_.insert(signals_.end(), signals.begin(), signals.end());
  if (last_fired != nullptr && last_fired->time.ns + dead_ns > horizon_ns) {
    signals_.push_back(*last_fired);
    signals_.back().crossing = kFiredBefore;
  }
}

std::int64_t Electronics::read_until(std::int64_t now_ns, Digis& digis, std::vector<DigiLink>* links) {
  const std::int64_t horizon_ns = now_ns - lead_ns_;
  const auto waiting_end = std::partition(signals_.begin(), signals_.end(),
                                          [&](const Signal& signal) { return signal.time.ns >= horizon_ns; });
  std::vector<Signal> due(waiting_end, signals_.end());
  signals_.erase(waiting_end, signals_.end());
  std::sort(due.begin(), due.end(), [](const Signal& a, const Signal& b) { return comes_before(a, b); });
  for (auto begin = due.begin(); begin != due.end();) {
    const auto end =
        std::find_if(begin, due.end(), [&](const Signal& s) { return channel_key(s) != channel_key(*begin); });
    read_channel({begin, end}, horizon_ns);
    begin = end;
  }

  const std::int64_t complete_ns = horizon_ns - kShapingNs - jitter_ns_;
  std::vector<Fired> fired = std::exchange(fired_, {});
  const std::vector<DigiLink> fired_links = std::exchange(fired_links_, {});
  // Stable, as the jitter can make two digis of a channel equal.
  std::stable_sort(fired.begin(), fired.end(), [](const Fired& a, const Fired& b) { return a.digi < b.digi; });
  for (const Fired& one : fired) {
    const auto own_links = std::span(fired_links).subspan(one.first_link, one.links);
    if (one.digi.time_ns >= complete_ns) {
      fired_.push_back({one.digi, static_cast<std::uint32_t>(fired_links_.size()), one.links});
      fired_links_.insert(fired_links_.end(), own_links.begin(), own_links.end());
      continue;
    }
    digis.push_back(one.digi);
    if (links != nullptr) {
      for (const DigiLink& link : own_links)
        links->push_back({digis_given_, link.crossing, link.particle, link.electrons});
    }
    ++digis_given_;
  }
  return complete_ns;
}

}  // namespace fles::sim
