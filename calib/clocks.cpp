#include "calib/clocks.hpp"

#include <numeric>
#include <utility>

#include "calib/median.hpp"
#include "calib/strip_digis.hpp"
#include "reco/data/units.hpp"
#include "reco/detector/layout.hpp"

namespace fles::calib {

/// For the modules of one half, which is every second one: how well their digis go with those of the other half, for
/// each lag.
class DigiClocks::Correlation {
 public:
  Correlation(const DigiClocks& clocks, const Setup& setup, std::size_t half, bool sides_apart)
      : clocks_(clocks),
        half_(half),
        sides_apart_(sides_apart),
        scores_(2 * clocks.offsets.size()),
        counts_(scores_.size()),
        moments_(scores_.size()) {
    const std::array<double, 3> from = flight_origin_of(setup);
    for (const PlacedModule& module : clocks.sensors.modules) {
      const auto [x, y, z] = module.design.centre;
      delays_.push_back(
          std::llround(std::hypot(x - from[0], y - from[1], z - from[2]) / kLightSpeed + module.time_offset));
    }
  }

  void add(const Chunk& chunk) {
    std::vector<std::pair<std::int64_t, std::size_t>> own;
    std::vector<std::int64_t> others;
    for_each_strip_digi(clocks_.sensors, chunk.digis, [&](std::size_t row, std::size_t module) {
      const Digi digi = chunk.digis[row];
      const std::int64_t bin = (clocks_.time_of(digi, module) - delays_[module] - chunk.core.begin_ns) >> kBinBits;
      const std::size_t side = 2 * module + (sides_apart_ ? digi.channel / kStripsPerSide : 0);
      if (module % 2 != half_) {
        others.push_back(bin);
      } else if (counts_[side] < kEnoughDigis && chunk.core.contains(digi.time_ns)) {
        ++counts_[side];
        own.emplace_back(bin, side);
      }
    });
    if (own.empty() || others.empty()) return;
    std::ranges::sort(own);
    std::ranges::sort(others);
    std::vector<std::int64_t> last_bins(scores_.size(), own.front().first - kLags);
    for (const auto& [bin, side] : own)
      moments_[side] += bin - std::exchange(last_bins[side], bin) > kPeakHalfWidth ? 1 : 0;
    const double usual =
        kBackground * static_cast<double>(others.size()) / static_cast<double>(others.back() - others.front() + kLags);
    // A slow beam leaves long pauses, which need no bins.
    for (auto first = own.begin(), end = first; first != own.end(); first = end) {
      while (++end != own.end() && end->first - (end - 1)->first < kLags && end->first - first->first < kMostBins)
        continue;
      const std::vector<float> odds =
          log_odds(others, first->first - kLags / 2, (end - 1)->first + kLags / 2 + 1, usual);
      for (const auto& [bin, side] : std::span(first, end)) {
        std::vector<float>& scores = scores_[side];
        scores.resize(kLags);
        const float* const around = odds.data() + (bin - first->first);
        for (int lag = 0; lag < kLags; ++lag) scores[lag] += around[lag];
      }
    }
  }

  /// By how much the side's digis are late, if they show that clearly.
  [[nodiscard]] std::optional<double> lateness(std::size_t module, std::size_t side) const {
    constexpr double kLeastSignificance = 5;
    constexpr std::size_t kLeastDigis = 12;
    const std::size_t row = 2 * module + (sides_apart_ ? side : 0);
    const std::vector<double> scores(scores_[row].begin(), scores_[row].end());
    if (counts_[row] < kLeastDigis || scores.empty()) return std::nullopt;
    const auto peak = std::max_element(scores.begin() + 1, scores.end() - 1);
    // One chance coincidence stands out of an empty histogram too.
    const double least_height =
        std::max(kLeastSignificance * spread_of(scores), 0.2 * static_cast<double>(counts_[row]));
    if (*peak - median_of(scores) <= least_height) return std::nullopt;
    constexpr std::size_t kLeastMoments = 8;
    if (counts_[row] < kFewDigis && (moments_[row] < kLeastMoments || has_rival(scores, peak - scores.begin())))
      return std::nullopt;
    const double curvature = peak[-1] - 2 * *peak + peak[1];
    const double between = curvature < 0 ? std::clamp((peak[-1] - peak[1]) / (2 * curvature), -1.0, 1.0) : 0;
    return ((kLags - 1) / 2.0 - static_cast<double>(peak - scores.begin()) - between) * (1 << kBinBits);
  }

 private:
  static constexpr int kBinBits = 2;
  static constexpr int kLags = 2 * (kReachNs >> kBinBits) + 1;
  static constexpr std::int64_t kMostBins = 1 << 20;
  static constexpr std::size_t kEnoughDigis = 2000;
  static constexpr int kPeakHalfWidth = 40 >> kBinBits;
  static constexpr std::size_t kFewDigis = 100;
  static constexpr double kBackground = 0.3;  ///< Of the mean rate.

  /// A few digis meet some collisions by chance at many lags, which then stand about as high as each other.
  static bool has_rival(const std::vector<double>& scores, std::ptrdiff_t peak) {
    constexpr double kLeastLead = 1.6;
    const double floor = median_of(scores);
    for (std::ptrdiff_t lag = 0; lag < std::ssize(scores); ++lag) {
      if (std::abs(lag - peak) > kPeakHalfWidth && kLeastLead * (scores[lag] - floor) > scores[peak] - floor)
        return true;
    }
    return false;
  }

  /// For each bin from `first` on: how much likelier a digi is there than in a pause.
  static std::vector<float> log_odds(const std::vector<std::int64_t>& bins, std::int64_t first, std::int64_t end,
                                     double usual) {
    constexpr double kLeastBackground = 0.05;
    constexpr std::array kKernel{0.1F, 0.25F, 0.3F, 0.25F, 0.1F};
    std::vector<float> rate(end - first);
    for (auto bin = std::ranges::lower_bound(bins, first + 2); bin != bins.end() && *bin < end - 2; ++bin) {
      for (std::size_t k = 0; k < kKernel.size(); ++k) rate[*bin - first - 2 + k] += kKernel[k];
    }
    const auto background = static_cast<float>(std::max(usual, kLeastBackground));
    for (float& value : rate) value = value > 0 ? std::log1p(value / background) : 0;
    return rate;
  }

  const DigiClocks& clocks_;
  std::size_t half_;
  bool sides_apart_;
  std::vector<std::int64_t> delays_;  ///< By module: the flight from the target, and the offset that the setup knows.
  std::vector<std::vector<float>> scores_;  ///< By module and side.
  std::vector<std::size_t> counts_;
  std::vector<std::size_t> moments_;  ///< The separate times of those digis.
};

DigiClocks::DigiClocks(const Recording& recording, const Setup& setup, const Mapping& mapping)
    : sensors(setup), offsets(sensors.modules.size()), scale_(sensors, mapping) {
  constexpr std::size_t kTurns = 6;
  constexpr std::size_t kEnoughDigis = 30'000'000;
  const bool is_raw = !mapping.equipment.empty();
  if (is_raw) walk = find_walk(recording, sensors, scale_);
  // Each half sharpens the other's picture of the beam.
  std::vector<std::array<bool, 2>> is_found(offsets.size());
  for (std::size_t turn = 0; turn < kTurns; ++turn) {
    Correlation correlation(*this, setup, turn % 2, is_raw);
    for (std::size_t number = 0, digis = 0; number < recording.size() && digis < kEnoughDigis; ++number) {
      const Chunk chunk = recording[number];
      correlation.add(chunk);
      digis += chunk.digis.size();
    }
    for (std::size_t module = turn % 2; module < offsets.size(); module += 2) {
      for (std::size_t side = 0; side < 2; ++side) {
        const std::optional<double> late = correlation.lateness(module, side);
        is_found[module][side] = late.has_value();
        offsets[module][side] += std::round(late.value_or(0));
      }
    }
  }
  // Only differences show, and most clocks are likely to be right.
  std::vector<double> found;
  for (std::size_t side = 0; side < 2 * offsets.size(); ++side) {
    if (is_found[side / 2][side % 2]) found.push_back(offsets[side / 2][side % 2]);
  }
  sides_found = found.size();
  const double common = median_of(found);
  for (std::size_t side = 0; side < 2 * offsets.size(); ++side) {
    double& offset = offsets[side / 2][side % 2];
    offset = is_found[side / 2][side % 2] ? offset - common : 0;
  }
}

std::int64_t DigiClocks::time_of(const Digi& digi, std::size_t module) const {
  return digi.time_ns + static_cast<std::int64_t>(walk[scale_.index_of(module, digi.channel, digi.charge)] -
                                                  offsets[module][digi.channel / kStripsPerSide]);
}

Digis DigiClocks::corrected(Digis digis) const {
  for_each_strip_digi(sensors, digis,
                      [&](std::size_t row, std::size_t module) { digis.time_ns[row] = time_of(digis[row], module); });
  return sorted_by_time(digis);
}

}  // namespace fles::calib
