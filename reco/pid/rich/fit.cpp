#include "reco/pid/rich/fit.hpp"

namespace fles::rich {
namespace {

/// A ring that is smaller than an electron's by so many spreads is a slower particle's. Its size is then only held
/// within this share, which steadies a short arc.
constexpr float kSlowerSpreads = 3;
constexpr float kSlowerSpread = 0.15F;
constexpr float kMostFlattening = 0.4F;
/// A ring's hits must scatter by this share of its size around their mean, as on an arc of 60 degrees. Any circle fits
/// a mere clump.
constexpr float kLeastExtent = 0.3F;

}  // namespace

template <int kSize>
Equations RingFit::step(const ColumnsView<Photon>& hits, float scale, float time_scale, Candidate& ring) const {
  Equations sums = code_.call(SumEquations{hits, ring.ellipse, ring.time, scale, time_scale});
  EllipseTuple parameters = fields_of(ring.ellipse);
  const auto expect = [&](int parameter, float value, float sigma) {
    const float weight = 1 / square(sigma);
    sums.matrix(parameter, parameter) += weight;
    sums.right[parameter] += weight * (value - parameters[parameter]);
  };
  const Prior& prior = ring.prior;
  const bool is_slower = ring.ellipse.size < prior.size - kSlowerSpreads * prior.size_spread;
  expect(2, prior.size, is_slower ? kSlowerSpread * prior.size : prior.size_spread);
  expect(3, prior.plus, prior.shape_spread);
  expect(4, prior.cross, prior.shape_spread);
  const EllipseTuple change = Solver<kSize>(sums.matrix).solve(sums.right);
  for (int i = 0; i < kSize; ++i) parameters[i] += change[i];
  ring.ellipse = same_bytes<Ellipse<float>>(parameters);
  ring.time += sums.weighted_delay / sums.time_weight;
  return sums;
}

template Equations RingFit::step<kCircleParameters>(const ColumnsView<Photon>&, float, float, Candidate&) const;
template Equations RingFit::step<kEllipseParameters>(const ColumnsView<Photon>&, float, float, Candidate&) const;

bool RingFit::is_plausible(const Ellipse<float>& ellipse) const {
  return ellipse.size > scale_.min_radius && ellipse.size < scale_.max_radius &&
         square(ellipse.plus) + square(ellipse.cross) < square(kMostFlattening) &&
         abs(ellipse.x) + abs(ellipse.y) < std::numeric_limits<float>::max();
}

std::optional<FittedRing> RingFit::finish(const ColumnsView<Photon>& hits, Candidate ring) const {
  const Equations sums = step<kEllipseParameters>(hits, 0, 0, ring);
  if (!is_plausible(ring.ellipse)) return std::nullopt;
  Candidate round = ring;
  round.ellipse.plus = round.ellipse.cross = 0;
  step<kCircleParameters>(hits, 0, 0, round);
  step<kCircleParameters>(hits, 0, 0, round);
  if (!(round.ellipse.size > 0 && round.ellipse.size < 1.5F * scale_.max_radius)) return std::nullopt;

  float squares = 0;
  Vec2<float> sum{0, 0};
  float distances2 = 0;
  for (int i = 0; i < hits.size; ++i) {
    const Miss miss(hits.load<OneLane<float>>(i), ring.ellipse, ring.time);
    squares += square(miss.distance);
    sum = sum + Vec2<float>{miss.u, miss.v};
    distances2 += square(miss.u) + square(miss.v);
  }
  const auto count = static_cast<float>(hits.size);
  if (distances2 - dot(sum, sum) / count < count * square(kLeastExtent * ring.ellipse.size)) return std::nullopt;
  return FittedRing{round.ellipse, ring.ellipse,         Solver<kEllipseParameters>(sums.matrix).inverse(),
                    ring.time,     1 / sums.time_weight, sqrt(squares / count)};
}

}  // namespace fles::rich
