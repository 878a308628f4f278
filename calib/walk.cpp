#include "calib/walk.hpp"

#include <Eigen/Cholesky>

#include "calib/strip_digis.hpp"
#include "reco/sts/words.hpp"

namespace fles::calib {

AdcScale::AdcScale(const Sensors& sensors, const Mapping& mapping) : modules_(sensors.modules.size()) {
  for (const auto& [eq_id, links] : mapping.equipment) {
    for (const std::optional<Asic>& asic : links) {
      const int module = asic ? sensors.view().find(asic->address).module : kNone;
      if (module == kNone) continue;
      modules_[module].asics.at(asic->number) = {asic->adc_offset, asic->adc_gain};
      if (asic->number >= kAsicsPerSide) modules_[module].map = asic->channel_map;
    }
  }
}

std::size_t AdcScale::index_of(std::size_t module, std::uint32_t channel, std::uint16_t charge) const {
  const auto [offset, gain] = modules_[module].asics[wire_of_channel(channel, modules_[module].map) / kAsicChannels];
  return static_cast<std::size_t>(std::clamp((charge - offset) / gain + 0.5, 0.0, kMaxAdc - 1.0));
}

Walk find_walk(const Recording& recording, const Sensors& sensors, const AdcScale& scale) {
  constexpr int kValues = kMaxAdc;
  constexpr double kMostApartNs = 60;
  constexpr double kUsualStepNs = 1;  // From one ADC value to the next, where few pairs tell.
  constexpr double kLeastGain = 3 * kValues;
  constexpr std::size_t kEnoughPairs = 5'000'000;
  using Vector = Eigen::Matrix<double, kValues, 1>;
  Eigen::Matrix<double, kValues, kValues> matrix = decltype(matrix)::Zero();
  Vector vector = Vector::Zero(), counts = Vector::Zero();
  // That `walk[a] - walk[b]` is `difference`.
  const auto add = [&](Eigen::Index a, Eigen::Index b, double difference, double weight) {
    matrix(a, a) += weight;
    matrix(b, b) += weight;
    matrix(a, b) -= weight;
    matrix(b, a) -= weight;
    vector[a] += weight * difference;
    vector[b] -= weight * difference;
  };

  struct Latest {
    std::int64_t ns = -kMaxTimeNs;
    Eigen::Index adc = 0;
  };
  std::vector<Latest> latest(sensors.modules.size() * kModuleChannels);
  std::size_t pairs = 0;
  for (std::size_t number = 0; number < recording.size() && pairs < kEnoughPairs; ++number) {
    const Chunk chunk = recording[number];
    for_each_strip_digi(sensors, chunk.digis, [&](std::size_t row, std::size_t module) {
      const Digi digi = chunk.digis[row];
      if (!chunk.core.contains(digi.time_ns)) return;
      const Latest own{digi.time_ns, static_cast<Eigen::Index>(scale.index_of(module, digi.channel, digi.charge))};
      ++counts[own.adc];
      for (const std::uint32_t neighbour : {digi.channel - 1, digi.channel + 1}) {
        if (neighbour / kAsicChannels != digi.channel / kAsicChannels) continue;
        const Latest& other = latest[module * kModuleChannels + neighbour];
        if (other.ns < own.ns - static_cast<std::int64_t>(kMostApartNs)) continue;
        add(own.adc, other.adc, static_cast<double>(other.ns - own.ns),
            0.5 / square(sensors.modules[module].time_sigma));
        ++pairs;
      }
      latest[module * kModuleChannels + digi.channel] = own;
    });
  }
  if (pairs == 0) return {};
  for (int adc = 1; adc < kValues; ++adc) add(adc, adc - 1, 0, 1 / square(kUsualStepNs));
  matrix += counts * counts.transpose() / counts.squaredNorm();
  const Vector found = matrix.llt().solve(vector);
  Walk walk{};
  if (found.dot(vector) > kLeastGain)
    std::ranges::transform(found, walk.begin(), [](double ns) { return std::round(ns); });
  return walk;
}

}  // namespace fles::calib
