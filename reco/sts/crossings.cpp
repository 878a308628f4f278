#include "reco/sts/crossings.hpp"

#include <cmath>
#include <numbers>

#include "reco/data/time_after.hpp"

namespace fles {
namespace {

/// A place along a row of strips, and its standard deviation, in pitches.
struct AlongStrips {
  float place, error;
};

/// A track leaves its charge evenly along a stretch. The strips at the ends hold the part of it that reaches into them.
AlongStrips centre_of(const StripCluster& cluster, float counts_offset) {
  // By the number of strips, from one. Beyond the table, the error grows by its last step.
  constexpr std::array kErrors{0.225F, 0.125F, 0.16F, 0.21F};
  constexpr float kTwoStripStretch = 0.8F;  // The mean length of a stretch that fires two strips.
  const int strips = cluster.strips();
  const float low = static_cast<float>(cluster.low_counts) + counts_offset;
  const float high = static_cast<float>(cluster.high_counts) + counts_offset;
  const float inside = static_cast<float>(cluster.counts - cluster.low_counts - cluster.high_counts);
  // What a strip holds that the stretch covers whole.
  const std::array whole{(low + high) / kTwoStripStretch,
                         inside / static_cast<float>(std::max(strips - 2, 1)) + counts_offset};
  const float full = whole[strips > 2 ? 1 : 0];
  const int size = std::min(strips, static_cast<int>(kErrors.size()));
  return {static_cast<float>(cluster.channel) + 0.5F * static_cast<float>(cluster.low + cluster.high + 1) +
              0.5F * (smaller(high, full) - smaller(low, full)) / full,
          kErrors[size - 1] + (kErrors[3] - kErrors[2]) * static_cast<float>(strips - size)};
}

}  // namespace

std::int64_t cluster_id(std::int64_t origin_ns, int module, int side, const StripCluster& cluster) {
  constexpr std::int64_t kTimes = std::int64_t{1} << 36;
  return ((origin_ns + cluster.t) & (kTimes - 1)) << 27 | module << 11 | side << 10 | cluster.channel;
}

void HitMaker::start(std::int64_t origin_ns, TimeRange wanted, TimeRange counted) {
  origin_ns_ = origin_ns;
  wanted_ = wanted;
  counted_ = counted;
  hits.clear();
  dropped = 0;
}

void HitMaker::measure(const PlacedModule& module, int number, int side, std::span<const StripCluster> clusters,
                       Column<Strip>& strips) const {
  // Either of two particles in one cluster may lie anywhere in it.
  constexpr float kMergedError = 0.2F;
  strips.resize(clusters.size());
  std::size_t count = 0;
  for (const StripCluster& cluster : clusters) {
    if (cluster.digis == 0 || cluster.duration > module.longest_ns) continue;
    const auto [place, error] = centre_of(cluster, module.counts_offset);
    const auto digis = static_cast<float>(cluster.digis);
    strips[count++] = {cluster.t,
                       static_cast<float>(cluster.delay_sum) / digis,
                       square(module.time_sigma) / digis,
                       (place - kStripsPerSide / 2.0F) * module.pitch,
                       square(error * module.pitch),
                       square(larger(error, kMergedError * static_cast<float>(cluster.strips())) * module.pitch),
                       static_cast<float>(cluster.counts) + digis * module.counts_offset,
                       cluster_id(origin_ns_, number, side, cluster)};
  }
  strips.resize(count);
}

void HitMaker::cross(const PlacedModule& module, int number, std::span<const StripCluster> front,
                     std::span<const StripCluster> back) {
  measure(module, number, 0, front, front_);
  measure(module, number, 1, back, back_);
  float longest_delay = 0;
  for (const Column<Strip>* side : {&front_, &back_}) {
    for (const Strip& strip : *side) longest_delay = larger(longest_delay, strip.delay);
  }
  const int reach =
      1 + static_cast<int>(longest_delay + HitCuts::kPairingSigmas * std::numbers::sqrt2_v<float> * module.time_sigma);
  const float width = kStripsPerSide * module.pitch;

  // Most pairs fail this first test, which has no branch.
  partners_.resize(back_.size() + 1);
  auto first = back_.begin();
  for (const Strip& a : front_) {
    while (first != back_.end() && first->t < a.t - reach) ++first;
    std::size_t count = 0;
    for (auto b = first; b != back_.end() && b->t <= a.t + reach; ++b) {
      const float apart = abs(b->place - a.place);
      const float lag = static_cast<float>(b->t - a.t) + b->delay - a.delay;
      partners_[count] = &*b;
      count +=
          static_cast<std::size_t>(smaller(apart, width - apart) <= module.most_apart) &
          static_cast<std::size_t>(square(lag) <= square(HitCuts::kPairingSigmas) * (a.t_variance + b->t_variance));
    }
    int room = HitCuts::kMostPartners;
    for (const Strip* b : std::span(partners_).first(count)) cross(module, a, *b, room);
  }
}

FLES_INLINE void HitMaker::cross(const PlacedModule& module, const Strip& front, const Strip& back, int& room) {
  // Both sides collect the same charge. One with much more than the other holds a second particle.
  constexpr float kMergedCharge = 1.5F;
  // Charge that is spread unevenly along the track moves both clusters alike.
  constexpr float kSharedError = 0.25F;
  const float width = kStripsPerSide * module.pitch;
  const auto [front_slant, back_slant] = module.slant;
  const float per_slant = module.per_slant;
  const float a = std::array{front.variance, front.merged_variance}[front.charge > kMergedCharge * back.charge ? 1 : 0];
  const float b = std::array{back.variance, back.merged_variance}[back.charge > kMergedCharge * front.charge ? 1 : 0];

  // Slanted strips go on from the other edge, so the two may cross at each multiple of the width.
  const float limit = module.most_apart;
  float apart = back.place - front.place;
  while (apart - width >= -limit) apart -= width;
  while (apart < -limit) apart += width;

  const auto lag = static_cast<float>(back.t - front.t);
  const float back_share = front.t_variance / (front.t_variance + back.t_variance);
  const Time time = time_after(origin_ns_ + front.t,
                               front.delay + back_share * (lag + back.delay - front.delay) - module.time_offset);
  const float both = kSharedError * smaller(a, b);
  const Sym2<float> covariance =
      Sym2<float>{square(back_slant) * a + square(front_slant) * b - 2 * front_slant * back_slant * both,
                  (front_slant + back_slant) * both - back_slant * a - front_slant * b, a + b - 2 * both} *
      square(per_slant);
  for (; apart <= limit; apart += width) {
    if (room == 0) {
      dropped += counted_.contains(time.ns) ? 1 : 0;
      continue;
    }
    --room;
    const float y = apart * per_slant;
    float x = front.place - y * front_slant;
    if (front_slant != 0) x -= width * std::round(x / width);
    add(module, {x, y}, covariance, time, back_share * back.t_variance, {front.id, back.id});
  }
}

bool HitMaker::add(const PlacedModule& module, const PixelCluster& cluster) {
  // In pitches. Where neighbours share charge, a particle must be near a pixel's middle to fire an odd number in a row.
  constexpr float kLoneError = 0.27F;
  constexpr float kEvenError = 0.18F;
  constexpr float kOddError = 0.1F;
  const Vec2<double> mean = cluster.sum * (1.0 / cluster.pixels) + Vec2<double>{0.5, 0.5};
  const Vec2<double> corner{module.design.half_size[0], module.design.half_size[1]};
  const auto variance = [&](std::uint32_t low, std::uint32_t high) {
    return square(module.pitch * (cluster.pixels == 1 ? kLoneError
                                  : high - low == 1   ? kEvenError
                                                      : kOddError * static_cast<float>(std::max(high - low, 2U) - 1)));
  };
  const auto frame = static_cast<double>(module.frame_ns);
  const std::size_t before = hits.size();
  add(module, converted<float>(mean * module.exact_pitch - corner),
      {variance(cluster.low.x, cluster.high.x), 0, variance(cluster.low.y, cluster.high.y)},
      time_after(origin_ns_ + cluster.t, frame / 2 - module.time_offset), static_cast<float>(frame * frame / 12),
      {kNoCluster, kNoCluster});
  return hits.size() > before;
}

FLES_INLINE void HitMaker::add(const PlacedModule& module, const Vec2<float>& local, const Sym2<float>& covariance,
                               Time time, float t_variance, std::array<std::int64_t, 2> clusters) {
  if (!wanted_.contains(time.ns)) return;
  // The hole is cut out of the sensors, so it moves with them.
  const Vec2<float> depth{module.hole_half_size.x - abs(local.x + static_cast<float>(module.design.centre[0])),
                          module.hole_half_size.y - abs(local.y + static_cast<float>(module.design.centre[1]))};
  if (smaller(depth.x, depth.y) > 0 && depth.x > HitCuts::kHoleSigmas * sqrt(covariance.xx) &&
      depth.y > HitCuts::kHoleSigmas * sqrt(covariance.yy)) {
    return;
  }
  const Mat2<float> rotation{module.turn.x, -module.turn.y, module.turn.y, module.turn.x};
  const Vec2<float> turned = rotation * local;
  hits.push_back({static_cast<std::uint32_t>(time.ns - wanted_.begin_ns), time.fraction, t_variance,
                  module.centre + Vec3<float>{turned.x, turned.y, 0}, transformed(covariance, rotation),
                  static_cast<std::uint8_t>(module.design.station), clusters[0], clusters[1]});
}

}  // namespace fles
