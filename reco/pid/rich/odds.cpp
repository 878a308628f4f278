#include "reco/pid/rich/odds.hpp"

#include <numbers>

namespace fles::rich {
namespace {

constexpr float kPi = std::numbers::pi_v<float>;

// Lengths are shares of an electron's radius.
/// The background is measured so far around each hit.
constexpr float kBackgroundRange = 0.8F;
/// One such measurement is rough, so it only has this share, and the mean around the ring has that.
constexpr float kOwnBackground = 0.4F;
constexpr float kMeanBackground = 0.5F;
/// Hits so near each other may be one photon with its cross-talk, or a particle that crossed the camera.
constexpr float kClumpRange = 0.25F;

}  // namespace

RingOdds::RingOdds(const Scale& scale, const CpuCode& code)
    : electron_radius_(scale.electron_radius),
      code_(code),
      contrasts_(kMostRingTileHits + kMostLanes),
      worths_(contrasts_.size()) {}

void RingOdds::measure_contrasts(const Evidence& evidence) {
  const auto& [size, hits, misses, core, background, tile_density] = evidence;
  const float range = kBackgroundRange * electron_radius_;
  code_.call(CountNeighbours{hits, background.data(), static_cast<int>(background.size()), range, contrasts_.data()});
  // The area under the kernel, less the strip of the ring's core.
  const float strip = 2.5F * kCoreSigmas / sqrt(hits.load<OneLane<float>>(0).weight);
  const float per_area = 1 / (range * larger(kPi / 2 * range - strip, 0.3F * range));
  float sum = 0;
  for (int i = 0; i < hits.size; ++i) {
    const float itself = misses->chi2[i] < square(kCoreSigmas) ? 0 : 1;
    sum += contrasts_[i] = larger(contrasts_[i] - itself, 0.0F) * per_area;
  }
  const float mean = sum / static_cast<float>(hits.size);
  for (int i = 0; i < hits.size; ++i) {
    const float density = larger(kOwnBackground * contrasts_[i] + kMeanBackground * mean, tile_density);
    contrasts_[i] = misses->density[i] / density;
  }
}

void RingOdds::measure_worths(const Evidence& evidence) {
  const auto& [size, hits, misses, core, background, tile_density] = evidence;
  const float range = kClumpRange * electron_radius_;
  code_.call(CountNeighbours{hits, core.data(), static_cast<int>(core.size()), range, worths_.data()});
  const float if_even = 1.25F * range * static_cast<float>(core.size()) / (2 * kPi * size);
  for (int i = 0; i < hits.size; ++i) {
    const float itself = misses->chi2[i] < square(kCoreSigmas) ? 1 : 0;
    worths_[i] = smaller((2 + if_even) / (2 + worths_[i] - itself), 1.0F);
  }
}

float RingOdds::gain(const Evidence& evidence) {
  measure_contrasts(evidence);
  measure_worths(evidence);
  const auto over_hits = [&](const auto& term) {
    float sum = 0;
    for (int i = 0; i < evidence.hits.size; ++i) sum += worths_[i] * term(i);
    return sum;
  };
  // The likeliest number of photons is the sum of the hits' probabilities.
  photons_ = over_hits([](int /*hit*/) { return 1.0F; });
  for (int round = 0; round < 2; ++round) photons_ = over_hits([&](int hit) { return probability(hit); });
  return over_hits([&](int hit) { return rough_log(1 + photons_ * contrasts_[hit]); }) - photons_;
}

}  // namespace fles::rich
