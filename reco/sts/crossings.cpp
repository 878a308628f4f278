#include "reco/sts/crossings.hpp"

#include <cmath>
#include <numbers>

namespace fles {
namespace {

/// A place along a row of strips, and its standard deviation, in pitches.
struct AlongStrips {
  float place, error;
};

/// A track leaves its charge evenly along a stretch. The strips at the ends hold the part of it that reaches into them.
AlongStrips centre_of(const StripCluster& cluster) {
  constexpr float kOneStripError = 0.23F;
  constexpr float kTwoStripError = 0.16F;
  constexpr float kWideError = 0.17F;
  constexpr float kErrorPerStrip = 0.03F;
  constexpr float kTwoStripStretch = 0.9F;  // The mean length of a stretch that fires two strips.
  const int strips = cluster.strips();
  const float middle = static_cast<float>(cluster.channel) + 0.5F * static_cast<float>(cluster.low + cluster.high + 1);
  if (strips == 1) return {middle, kOneStripError};
  if (strips == 2) {
    const float balance = (cluster.high_charge - cluster.low_charge) / (cluster.high_charge + cluster.low_charge);
    return {middle + 0.5F * kTwoStripStretch * balance, kTwoStripError};
  }
  const float full = (cluster.charge - cluster.low_charge - cluster.high_charge) / static_cast<float>(strips - 2);
  const float balance =
      full > 0 ? (std::min(cluster.high_charge, full) - std::min(cluster.low_charge, full)) / full : 0;
  return {middle + 0.5F * balance, kWideError + kErrorPerStrip * static_cast<float>(strips - 3)};
}

Time time_after(std::int64_t ns, double delay) {
  const double whole = std::floor(delay);
  return {ns + static_cast<std::int64_t>(whole), std::min(static_cast<float>(delay - whole), 0.99999994F)};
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
                       std::vector<Strip>& strips) const {
  // Either of two particles in one cluster may lie anywhere in it.
  constexpr float kMergedError = 0.25F;
  strips.clear();
  for (const StripCluster& cluster : clusters) {
    if (cluster.duration > module.longest_ns) continue;
    const auto [place, error] = centre_of(cluster);
    strips.push_back({&cluster, (place - kStripsPerSide / 2.0F) * module.pitch, square(error * module.pitch),
                      square(std::max(error, kMergedError * static_cast<float>(cluster.strips())) * module.pitch),
                      cluster.mean_delay(), square(module.time_sigma) / static_cast<float>(cluster.digis),
                      cluster_id(origin_ns_, number, side, cluster)});
  }
}

void HitMaker::cross(const PlacedModule& module, int number, std::span<const StripCluster> front,
                     std::span<const StripCluster> back) {
  measure(module, number, 0, front, front_);
  measure(module, number, 1, back, back_);
  const int reach = module.longest_ns + 1 +
                    static_cast<int>(HitCuts::kPairingSigmas * std::numbers::sqrt2_v<float> * module.time_sigma);
  auto first = back_.begin();
  for (const Strip& a : front_) {
    while (first != back_.end() && first->cluster->t < a.cluster->t - reach) ++first;
    int room = HitCuts::kMostPartners;
    for (auto b = first; b != back_.end() && b->cluster->t <= a.cluster->t + reach; ++b) cross(module, a, *b, room);
  }
}

void HitMaker::cross(const PlacedModule& module, const Strip& front, const Strip& back, int& room) {
  // Both sides collect the same charge. One with much more than the other holds a second particle.
  constexpr float kMergedCharge = 1.5F;
  const float width = kStripsPerSide * module.pitch;
  const auto [front_slant, back_slant] = module.slant;
  const float per_slant = 1 / (back_slant - front_slant);
  const float a = front.cluster->charge > kMergedCharge * back.cluster->charge ? front.merged_variance : front.variance;
  const float b = back.cluster->charge > kMergedCharge * front.cluster->charge ? back.merged_variance : back.variance;

  // Slanted strips go on from the other edge, so the two may cross at each multiple of the width.
  const float most_apart = static_cast<float>(module.design.half_size[1]) * abs(back_slant - front_slant) +
                           HitCuts::kEdgeSigmas * sqrt(a + b);
  float apart = back.place - front.place;
  while (apart >= -most_apart) apart -= width;
  while (apart < -most_apart) apart += width;
  if (apart > most_apart) return;

  const auto lag = static_cast<float>(back.cluster->t - front.cluster->t);
  if (square(lag + back.delay - front.delay) > square(HitCuts::kPairingSigmas) * (front.t_variance + back.t_variance))
    return;
  const float back_share = front.t_variance / (front.t_variance + back.t_variance);
  const Hit hit{.time = time_after(origin_ns_ + front.cluster->t,
                                   front.delay + back_share * (lag + back.delay - front.delay) - module.time_offset),
                .dt = sqrt(back_share * back.t_variance),
                .front = front.id,
                .back = back.id};
  const Sym2<float> covariance =
      Sym2<float>{square(back_slant) * a + square(front_slant) * b, -back_slant * a - front_slant * b, a + b} *
      square(per_slant);
  for (; apart <= most_apart; apart += width) {
    if (room == 0) {
      dropped += counted_.contains(hit.time.ns) ? 1 : 0;
      continue;
    }
    --room;
    const float y = apart * per_slant;
    float x = front.place - y * front_slant;
    if (front_slant != 0) x -= width * std::round(x / width);
    add(module, {x, y}, covariance, hit);
  }
}

bool HitMaker::add(const PlacedModule& module, const PixelCluster& cluster) {
  constexpr float kOnePixelError = 0.27F;
  constexpr float kWiderError = 0.2F;
  const Vec2<double> mean = cluster.sum * (1.0 / cluster.pixels) + Vec2<double>{0.5, 0.5};
  const Vec2<double> corner{module.design.half_size[0], module.design.half_size[1]};
  const auto variance = [&](std::uint32_t low, std::uint32_t high) {
    return square(module.pitch * (high == low ? kOnePixelError : kWiderError * static_cast<float>(high - low)));
  };
  const auto frame = static_cast<double>(module.frame_ns);
  const std::size_t before = hits.size();
  add(module, converted<float>(mean * module.exact_pitch - corner),
      {variance(cluster.low.x, cluster.high.x), 0, variance(cluster.low.y, cluster.high.y)},
      {.time = time_after(origin_ns_ + cluster.t, frame / 2 - module.time_offset),
       .dt = static_cast<float>(frame / std::sqrt(12.0))});
  return hits.size() > before;
}

void HitMaker::add(const PlacedModule& module, const Vec2<float>& local, const Sym2<float>& covariance, Hit hit) {
  if (!wanted_.contains(hit.time.ns)) return;
  const Mat2<float> rotation{module.turn.x, -module.turn.y, module.turn.y, module.turn.x};
  const Vec2<float> turned = rotation * local;
  const Sym2<float> errors = transformed(covariance, rotation);
  hit.station = static_cast<std::uint8_t>(module.design.station);
  hit.x = module.centre.x + turned.x;
  hit.y = module.centre.y + turned.y;
  hit.z = module.centre.z;
  hit.dx = sqrt(errors.xx);
  hit.dy = sqrt(errors.yy);
  // Rounding must not make a long, thin error ellipse a line.
  hit.dxy = clamped(errors.xy, -0.99999F * hit.dx * hit.dy, 0.99999F * hit.dx * hit.dy);

  // The hole is cut out of the sensors, so it moves with them.
  const Vec2<float> designed = local + converted<float>(Vec2<double>{module.design.centre[0], module.design.centre[1]});
  const bool in_hole = abs(designed.x) + HitCuts::kEdgeSigmas * hit.dx < module.hole_half_size.x &&
                       abs(designed.y) + HitCuts::kEdgeSigmas * hit.dy < module.hole_half_size.y;
  if (!in_hole) hits.push_back(hit);
}

}  // namespace fles
