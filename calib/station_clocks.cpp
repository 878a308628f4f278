#include "calib/station_clocks.hpp"

#include <numeric>
#include <optional>

#include "calib/median.hpp"
#include "calib/new_setup.hpp"
#include "reco/data/units.hpp"
#include "reco/tracking/kalman/filter.hpp"

namespace fles::calib {
namespace {

constexpr int kReachNs = 1000;
constexpr std::size_t kMostHits = 300'000;

struct StationTimes {
  std::vector<double> times;  ///< In order, less the flight from the first station at the speed of light.
  double error = 0;
};

std::vector<StationTimes> times_of(const Recording& recording, const Geometry& geometry) {
  const auto known = alignment_by_part(geometry.setup, geometry.parts);
  std::vector<StationTimes> stations(geometry.setup.stations.size());
  std::optional<std::int64_t> epoch;
  for (std::size_t number = 0, count = 0; number < recording.size() && count < kMostHits; ++number) {
    const Chunk chunk = recording[number];
    for (std::size_t row = 0; row < chunk.hits.size() && count < kMostHits; ++row) {
      const Hit hit = chunk.hits[row];
      if (hit.station >= stations.size() || !(hit.dt < kFrameTimeError) || !chunk.core.contains(hit.time.ns)) continue;
      if (!epoch) epoch = hit.time.ns;
      StationTimes& station = stations[hit.station];
      station.times.push_back(static_cast<double>(hit.time.ns - *epoch) + hit.time.fraction -
                              known[geometry.parts.of(hit)].second - (hit.z - geometry.setup.z_of(0)) / kLightSpeed);
      station.error += (hit.dt - station.error) / static_cast<double>(station.times.size());
      ++count;
    }
  }
  for (StationTimes& station : stations) std::ranges::sort(station.times);
  return stations;
}

/// The commonest time from a hit of `reference` to one of `station`, if one stands out.
std::optional<double> delay_of(const StationTimes& station, const StationTimes& reference) {
  constexpr std::size_t kMostProbes = 3000;
  std::vector<double> pairs(2 * kReachNs + 1);
  const std::size_t stride = 1 + station.times.size() / kMostProbes;
  for (std::size_t i = 0; i < station.times.size(); i += stride) {
    const double time = station.times[i];
    for (auto other = std::ranges::upper_bound(reference.times, time - kReachNs);
         other != reference.times.end() && *other < time + kReachNs; ++other)
      ++pairs[std::lround(time - *other) + kReachNs];
  }

  const int half_width = 2 + static_cast<int>(std::hypot(station.error, reference.error));
  std::vector<double> sums;
  double best = 0, delay = 0;
  for (int bin = half_width; bin + half_width < std::ssize(pairs); ++bin) {
    sums.push_back(std::accumulate(pairs.begin() + bin - half_width, pairs.begin() + bin + half_width + 1, 0.0));
    // A beam with a period has many like peaks, of which the nearest is the likeliest.
    const double height = sums.back() * (1 - 0.1 * std::abs(bin - kReachNs) / kReachNs);
    if (height > best) std::tie(best, delay) = std::pair(height, bin - kReachNs);
  }
  const double chance = median_of(sums);
  return best > 1.5 * chance + 6 * std::sqrt(chance) + 20 ? std::optional(delay) : std::nullopt;
}

}  // namespace

std::vector<double> station_clocks(const Recording& recording, const Geometry& geometry) {
  // Slow particles make a station seem late by some ns.
  constexpr double kLeastOffsetNs = 8;
  const std::vector<StationTimes> stations = times_of(recording, geometry);
  std::vector<double> offsets(stations.size()), of_linked;
  std::vector<bool> is_linked(stations.size());
  for (std::size_t s = 1; s < stations.size(); ++s) {
    for (std::size_t reference = s; reference-- > 0 && !is_linked[s];) {
      const std::optional<double> delay = delay_of(stations[s], stations[reference]);
      if (!delay) continue;
      if (!is_linked[reference]) of_linked.push_back(0);
      offsets[s] = offsets[reference] + *delay;
      of_linked.push_back(offsets[s]);
      is_linked[s] = is_linked[reference] = true;
    }
  }
  const double common = median_of(of_linked);
  for (std::size_t s = 0; s < stations.size(); ++s) {
    const bool is_off = is_linked[s] && std::abs(offsets[s] - common) > std::max(kLeastOffsetNs, 2 * stations[s].error);
    offsets[s] = is_off ? offsets[s] - common : 0;
  }
  return offsets;
}

}  // namespace fles::calib
