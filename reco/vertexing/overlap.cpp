#include "reco/vertexing/overlap.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fles {
namespace {

constexpr float kSeedTracks = 3;  ///< What a collision is assumed to have before it is fitted.

Collision collision_at(const Departure<float>& track, float tracks, float blur_z) {
  return {track.position, 0, track.t, tracks, 0.5F * (track.covariance.xx + track.covariance.yy), blur_z};
}

/// The logarithm of a product with very many factors. It uses nothing that C libraries round differently.
class LogProduct {
 public:
  void multiply(double factor) {
    constexpr double kSafe = 1e100;
    product_ *= factor;
    if (product_ > kSafe || product_ < 1 / kSafe) normalise();
  }
  [[nodiscard]] double value() {
    constexpr double kLog2 = 0.6931471805599453;
    normalise();
    return exponent_ * kLog2 + rough_log(product_);
  }

 private:
  void normalise() {
    int exponent = 0;
    product_ = std::frexp(product_, &exponent);
    exponent_ += exponent;
  }

  double product_ = 1;
  int exponent_ = 0;
};

TrackSums<double> total_of(std::span<const TrackSums<float>> slots) {
  std::array<float, kFields<TrackSums>> total{};
  for (const TrackSums<float>& slot : slots) {
    const auto fields = fields_of(slot);
    for (std::size_t i = 0; i < total.size(); ++i) total[i] += fields[i];
  }
  return converted<double>(same_bytes<TrackSums<float>>(total));
}

}  // namespace

bool OverlapFit::fit(std::span<const Departure<float>> tracks) {
  tracks_ = tracks;
  columns_ = in_columns<Departure>(memory_, static_cast<int>(tracks.size()), [&](int i) { return tracks[i]; });
  for (std::vector<float>* column : {&inverse_density_, &best_, &primary_share_}) column->resize(columns_.stride);

  // A good seed is precise, and may well come from the beam spot.
  promise_.clear();
  const Collision anywhere{spot_.position, 0, 0, 1, spot_.xy_variance, spot_.z_variance};
  for (Departure<float> track : tracks) {
    track.t = 0;
    const Match<float> match(track, anywhere);
    promise_.push_back(square(square(std::max(match.position_kernel, 1e-3F))) / sqrt(determinant(track.covariance)));
  }

  fitted_.clear();
  sharpest_ = std::numeric_limits<float>::max();
  weigh();
  for (int seed = best_seed(); seed != kNone; seed = best_seed()) {
    if (static_cast<int>(fitted_.size()) == settings_.max_overlapping) return false;
    if (!try_collision_at(tracks[seed])) break;
  }
  return true;
}

/// Of the precise tracks that are explained worst, the one that would explain most of the others.
int OverlapFit::best_seed() {
  constexpr std::size_t kLeastSeeds = 16;
  constexpr std::size_t kMostSeeds = 64;
  constexpr std::size_t kTracksPerSeed = 32;
  seeds_.clear();
  for (int i = 0; i < columns_.size; ++i) {
    const float promise = promise_[i] * inverse_density_[i];
    if (promise > 1) seeds_.push_back({promise, i, 1});
  }
  const std::size_t count = std::min({seeds_.size(), kLeastSeeds + tracks_.size() / kTracksPerSeed, kMostSeeds});
  std::partial_sort(
      seeds_.begin(), seeds_.begin() + static_cast<std::ptrdiff_t>(count), seeds_.end(),
      [](const Seed& a, const Seed& b) { return std::tie(b.promise, a.track) < std::tie(a.promise, b.track); });
  seeds_.resize(count);

  constexpr double kSureOdds = 1e200;
  for (std::size_t i = 0; i < count; ++i) {
    const Departure<float>& a = tracks_[seeds_[i].track];
    for (std::size_t j = 0; j < i; ++j) {
      const Departure<float>& b = tracks_[seeds_[j].track];
      Departure<float> pair = a;
      pair.slope = a.slope - b.slope;
      pair.covariance = a.covariance + b.covariance;
      pair.t_weight = a.t_weight * b.t_weight / (a.t_weight + b.t_weight);
      const Match<float> match(pair, {b.position, 0, b.t, kSeedTracks, 0, spot_.z_variance});
      const auto gain = [&](Seed& seed, const Seed& other) {
        seed.odds = std::min(seed.odds * (1 + match.as_primary * inverse_density_[other.track]), kSureOdds);
      };
      gain(seeds_[i], seeds_[j]);
      gain(seeds_[j], seeds_[i]);
    }
  }
  // A trial is worth its time where these few tracks promise a good part of the gain.
  constexpr float kShareOfGain = 0.4F;
  const auto best = std::ranges::max_element(seeds_, {}, &Seed::odds);
  if (best == seeds_.end()) return kNone;
  LogProduct gain;
  gain.multiply(best->odds);
  return fitted_.empty() || gain.value() > kShareOfGain * settings_.split_gain ? best->track : kNone;
}

bool OverlapFit::try_collision_at(const Departure<float>& seed) {
  fitted_before_ = fitted_;
  inverse_density_before_ = inverse_density_;
  fitted_.push_back({});
  fitted_.back().collision = collision_at(seed, kSeedTracks, spot_.z_variance);
  sharpest_ = std::min(sharpest_, fitted_.back().collision.blur_xy);
  settle();

  LogProduct ratio;
  for (int i = 0; i < columns_.size; ++i) ratio.multiply(double{inverse_density_before_[i]} / inverse_density_[i]);
  double gain = ratio.value();
  for (const FittedCollision& fitted : fitted_) gain -= cost_of(fitted);
  for (const FittedCollision& fitted : fitted_before_) gain += cost_of(fitted);
  const bool pays = fitted_before_.empty() || gain > settings_.split_gain;
  if (pays && std::ranges::all_of(fitted_, [&](const FittedCollision& fitted) { return stands(fitted); })) return true;
  fitted_ = fitted_before_;
  weigh();
  return false;
}

/// What a collision takes off the logarithm of the likelihood: the tracks that it is expected to have, and the chance
/// that a vertex lies just there in the beam spot.
double OverlapFit::cost_of(const FittedCollision& fitted) const {
  const Collision& collision = fitted.collision;
  const Vec2<float> off = collision.position - spot_.position;
  LogProduct narrowing;
  narrowing.multiply(square(double{spot_.xy_variance}) / determinant(converted<double>(corner(fitted.covariance))));
  narrowing.multiply(spot_.z_variance / fitted.covariance(2, 2));
  const double chi2 = dot(off, off) / spot_.xy_variance + square(collision.dz) / spot_.z_variance;
  return collision.tracks + 0.5 * (narrowing.value() + chi2);
}

bool OverlapFit::stands(const FittedCollision& fitted) const {
  // Two vertices that share their tracks only model the errors' shape better.
  constexpr float kLeastOwnership = 0.25F;
  // A few tracks that meet at the very time of another collision are rather a decay or an interaction in the target.
  constexpr float kSameTimeChi2 = 9;
  constexpr int kMostProngs = 4;
  const bool coincides = std::ranges::any_of(fitted_, [&](const FittedCollision& other) {
    const float delay = other.collision.t - fitted.collision.t;
    return other.primaries > fitted.primaries && delay * delay < kSameTimeChi2 * (fitted.t_variance + other.t_variance);
  });
  const int least = std::max(settings_.min_primaries, coincides ? kMostProngs + 1 : 0);
  return fitted.primaries > static_cast<float>(least) - 0.5F && fitted.ownership > kLeastOwnership;
}

void OverlapFit::settle() {
  constexpr int kMostRounds = 16;
  sums_.resize(fitted_.size() * kMostLanes);
  bool moving = true;
  for (int round = 1; moving; ++round) {
    weigh();
    run_(SumTracks{columns_, collisions_.data(), inverse_density_.data(), sums_.data()}, sums_.size());
    moving = false;
    for (std::size_t k = 0; k < fitted_.size(); ++k) {
      moving |= refit(fitted_[k], std::span(sums_).subspan(k * kMostLanes, kMostLanes)) && round < kMostRounds;
    }
  }
  for (FittedCollision& fitted : fitted_) fitted.collision.blur_xy = fitted.collision.blur_z = 0;
  weigh();
}

void OverlapFit::weigh() {
  collisions_.clear();
  for (const FittedCollision& fitted : fitted_) collisions_.push_back(fitted.collision);
  run_(WeighTracks{columns_, collisions_.data(), static_cast<int>(collisions_.size()), square(settings_.time_sigmas),
                   inverse_density_.data(), best_.data(), primary_share_.data()},
       columns_.size);
  std::fill(inverse_density_.begin() + columns_.size, inverse_density_.end(), 0.0F);
}

bool OverlapFit::refit(FittedCollision& fitted, std::span<const TrackSums<float>> slots) const {
  constexpr double kNothing = 1e-12;
  const TrackSums<double> sums = total_of(slots);
  Collision& collision = fitted.collision;

  // The beam spot joins the normal equations, from which x and y are eliminated first.
  const double xy_prior = 1.0 / spot_.xy_variance;
  const double z_prior = 1.0 / spot_.z_variance;
  const Sym2<double> across = inverse(sums.weight + Sym2<double>{xy_prior, 0, xy_prior});
  const Vec2<double> pull = sums.weighted_miss + converted<double>(spot_.position - collision.position) * xy_prior;
  const Vec2<double> slope = across * sums.weighted_slope;
  const double z_variance = 1 / (std::max(sums.z_weight - dot(slope, sums.weighted_slope), 0.0) + z_prior);
  const double dz = (sums.z_pull - collision.dz * z_prior + dot(slope, pull)) * z_variance;
  const Vec2<double> shift = across * pull;
  const double t_variance = 1 / (sums.t_weight + kNothing);
  const double delay = sums.weighted_delay * t_variance;

  const Sym2<float> xy = converted<float>(across + outer(slope) * z_variance);
  const Vec2<float> with_z = converted<float>(slope * z_variance);
  fitted.covariance = {{xy.xx, xy.xy, xy.yy, with_z.x, with_z.y, static_cast<float>(z_variance)}};
  fitted.t_variance = static_cast<float>(t_variance);
  fitted.chi2 = static_cast<float>(sums.chi2);
  fitted.primaries = static_cast<float>(sums.primaries);
  fitted.ownership = static_cast<float>(sums.own_primaries / (sums.primaries + kNothing));

  // It has settled when the blur is gone, and a round moves it by a small part of its errors.
  constexpr double kSettledChi2 = 0.1;
  constexpr double kSettledTracks = 0.1;
  constexpr float kSharpening = 0.2F;
  constexpr float kTypicalSlope2 = 0.05F;
  const double moved = dot(shift, pull) + dz * dz / z_variance + delay * delay / t_variance;
  const bool moving = collision.blur_xy + collision.blur_z > 0 || moved > kSettledChi2 ||
                      std::abs(sums.tracks - collision.tracks) > kSettledTracks * sums.tracks;
  const float sharpening =
      collision.blur_xy + kTypicalSlope2 * collision.blur_z > 0.5F * sharpest_ ? kSharpening : 0.0F;
  collision = {collision.position + converted<float>(shift + slope * dz),
               collision.dz + static_cast<float>(dz),
               collision.t + static_cast<float>(delay),
               static_cast<float>(sums.tracks),
               collision.blur_xy * sharpening,
               collision.blur_z * sharpening};
  return moving;
}

}  // namespace fles
