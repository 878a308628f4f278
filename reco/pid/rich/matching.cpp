#include "reco/pid/rich/matching.hpp"

#include <algorithm>

namespace fles::rich {

RingMatcher::RingMatcher(const DownstreamLayer& layer, const RingSettings& settings, const CpuCode& code)
    : mirror_(Mirror::of(layer)), settings_(settings), code_(code), electron_radius_(electron_radius(layer.optics)) {}

RingMatcher::Target RingMatcher::target_of(const TrackState& track, const Image<float>& image,
                                           std::int64_t origin_ns) const {
  const float optics = square(settings_.optics_error * electron_radius_);
  return {image.ellipse.x,
          image.ellipse.y,
          static_cast<float>(track.time_ns - origin_ns) + track.time_fraction + image.path / kLightSpeed,
          square(image.stretch_x) * track.covariance(kTx, kTx) + optics,
          square(image.stretch_y) * track.covariance(kTy, kTy) + optics,
          track.covariance(kT, kT)};
}

float RingMatcher::electron_chi2(const Target& target, const Image<float>& image, const FittedRing& ring) const {
  const float error = square(settings_.optics_error);
  const EllipseTuple variances{target.x_variance, target.y_variance, error * square(electron_radius_), error, error};
  const EllipseTuple seen = fields_of(ring.ellipse);
  EllipseTuple miss = fields_of(image.ellipse);
  EllipseMatrix covariance = ring.covariance;
  for (int i = 0; i < kEllipseParameters; ++i) {
    miss[i] -= seen[i];
    covariance(i, i) += variances[i];
  }
  const EllipseTuple weighted = Solver<kEllipseParameters>(covariance).solve(miss);
  return sum_of<kEllipseParameters>([&](int i) { return miss[i] * weighted[i]; });
}

void RingMatcher::match(std::span<const TrackState> tracks, std::span<const FoundRing> rings,
                        std::span<Identity> identities) {
  if (tracks.empty() || rings.empty()) return;
  const auto count = static_cast<int>(tracks.size());
  const auto entries = in_columns<Entry>(entry_memory_, count, [&](int i) {
    return Entry<float>{tracks[i].x, tracks[i].y, tracks[i].tx, tracks[i].ty};
  });
  image_memory_.resize(entries.stride * kFields<Image>);
  code_.call(ReflectTracks{mirror_, entries, image_memory_.data()});
  const ColumnsView<Image> images{image_memory_.data(), entries.stride, count};

  const std::int64_t origin_ns = rings.front().time.ns;
  rings_.clear();
  float worst_clock = 0;
  for (const auto& [fitted, time, first_hit, hit_count] : rings) {
    rings_.push_back({fitted.ellipse.x, fitted.ellipse.y, static_cast<float>(time.ns - origin_ns) + time.fraction,
                      fitted.covariance(0, 0), fitted.covariance(1, 1), fitted.time_variance});
    worst_clock = larger(worst_clock, fitted.time_variance);
  }

  suitors_.assign(rings.size(), {});
  for (int number = 0; number < count; ++number) {
    const Image<float> image = images.load<OneLane<float>>(number);
    if (tracks[number].z != mirror_.entrance_z || !(image.path > 0)) continue;
    const Target track = target_of(tracks[number], image, origin_ns);
    const float reach = sqrt(settings_.match_chi2 * (track.time_variance + worst_clock));
    auto best = rings_.end();
    float least = std::numeric_limits<float>::infinity();
    for (auto ring = std::ranges::lower_bound(rings_, track.t - reach, {}, &Target::t);
         ring != rings_.end() && ring->t <= track.t + reach; ++ring) {
      const float x_variance = track.x_variance + ring->x_variance;
      if (square(ring->x - track.x) > settings_.match_chi2 * x_variance) continue;
      const float y_variance = track.y_variance + ring->y_variance;
      const float chi2 = square(ring->x - track.x) / x_variance + square(ring->y - track.y) / y_variance +
                         square(ring->t - track.t) / (track.time_variance + ring->time_variance);
      // Minus twice the logarithm of the likelihood: a vague track must not win by its large errors.
      const float cost = chi2 + rough_log(x_variance * y_variance);
      if (chi2 < settings_.match_chi2 && cost < least) {
        least = cost;
        best = ring;
      }
    }
    if (best == rings_.end()) continue;
    if (Suitor& suitor = suitors_[best - rings_.begin()]; least < suitor.cost) suitor = {number, least};
  }

  for (std::size_t ring = 0; ring < rings.size(); ++ring) {
    const int number = suitors_[ring].track;
    if (number == kNone) continue;
    const Image<float> image = images.load<OneLane<float>>(number);
    const Target track = target_of(tracks[number], image, origin_ns);
    Identity& identity = identities[number];
    identity.ring = static_cast<std::int32_t>(ring);
    identity.ring_distance = sqrt(square(rings_[ring].x - track.x) + square(rings_[ring].y - track.y));
    identity.ring_electron = electron_chi2(track, image, rings[ring].fitted);
  }
}

}  // namespace fles::rich
