#pragma once

#include "reco/kalman/walk.hpp"
#include "reco/settings.hpp"

// The track fit: a seed from three hits, a pass outward for the state at the last hit, and one back for the first.
namespace fles {

template <class T>
struct FittedState {
  T z, x, y, tx, ty, qp;
  std::array<T, 21> covariances;  ///< As in TrackState.
  T t;                            ///< Counts from FittedTrack::t_origin.
};

template <class T>
struct alignas(4 * sizeof(float)) FittedTrack {
  FittedState<T> first, last;
  T t_origin, chi2, ndf;
  T momentum_measured;  ///< 1 or 0.
};

template <class T>
FLES_INLINE FittedState<T> state_of(const Filter<T>& f) {
  const T qq = 1.0F / f.qp_weight;
  const Vec2<T> position = f.best_position();
  const Vec2<T> slope = f.best_slope();
  const Sym2<T> pp = f.full_position_covariance();
  const Sym2<T> ss = f.full_slope_covariance();
  const Vec2<T> qp = f.position_per_qp * qq;
  const Vec2<T> qs = f.slope_per_qp * qq;
  const Mat2<T> sp = f.slope_per_position * f.position_covariance;
  const Vec2<T> tx_with = Vec2<T>{sp.xx, sp.xy} + qp * f.slope_per_qp.x;
  const Vec2<T> ty_with = Vec2<T>{sp.yx, sp.yy} + qp * f.slope_per_qp.y;
  const T t = f.t_per_qp;
  // clang-format off
  return {f.z, position.x, position.y, slope.x, slope.y, f.best_qp(),
          {pp.xx,
           pp.xy,     pp.yy,
           tx_with.x, tx_with.y, ss.xx,
           ty_with.x, ty_with.y, ss.xy,    ss.yy,
           qp.x,      qp.y,      qs.x,     qs.y,     qq,
           qp.x * t,  qp.y * t,  qs.x * t, qs.y * t, qq * t, f.t_variance + qq * t * t},
          f.best_t()};
  // clang-format on
}

template <class L>
class TrackFit {
 public:
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  using Index = typename L::Index;

  /// Every track needs hits on three stations.
  FLES_INLINE static FittedTrack<Real> run(const DetectorView& detector, const FitSettings& settings,
                                           const Measurement<float>* hits, const SlotView& tracks, const Index& track) {
    Walk<L> outward(detector, hits, tracks, track, Direction::kOutward);
    const TrackFit fit(detector, settings, outward);
    fit.pass(outward, fit.seed_qp_);

    // The inward pass ends where scattering has done least, and starts from the better momentum.
    Walk<L> inward = outward.turned();
    fit.pass(inward, select(fit.measured_, clamped<Real>(outward.filter.best_qp(), -kMaxQp, kMaxQp), Real(0.0F)));

    FittedTrack<Real> result{state_of(inward.filter),
                             state_of(outward.filter),
                             outward.t_origin,
                             inward.filter.chi2,
                             fit.ndf_,
                             select(fit.measured_, Real(1.0F), Real(0.0F))};
    result.first.qp = select(fit.measured_, result.first.qp, Real(0.0F));
    result.last.qp = select(fit.measured_, result.last.qp, Real(0.0F));
    return result;
  }

 private:
  /// A coordinate with an error above this share of the track's length is taken as not measured.
  static constexpr float kUnmeasuredShare = 0.1F;

  FLES_INLINE TrackFit(const DetectorView& detector, const FitSettings& settings, const Walk<L>& walk)
      : detector_(detector), settings_(settings) {
    const Span<Real>& span = walk.span;
    Measurement<Real> first = walk.measurement(walk.slot(span.first, 0));
    Measurement<Real> last = walk.measurement(walk.slot(span.last, 0));
    const Real length = last.z - first.z;
    unmeasured_variance_ = square(kUnmeasuredShare * length);
    const Real middle_station = survey(walk, first.z + 0.5F * length);
    Measurement<Real> middle = walk.measurement(walk.slot(middle_station, 0));
    tame(first);
    tame(middle);
    tame(last);

    // The kink between the two chords, against the kink that the field gives at q/p = 1.
    const FieldAlong<Real> inner = walk.field_between(span.first, first, middle_station, middle);
    const FieldAlong<Real> outer = walk.field_between(middle_station, middle, span.last, last);
    const Real inner_dz = middle.z - first.z;
    const Real outer_dz = last.z - middle.z;
    const Vec2<Real> inner_chord = limited((middle.position - first.position) * (1.0F / inner_dz));
    const Vec2<Real> outer_chord = limited((last.position - middle.position) * (1.0F / outer_dz));
    const Vec2<Real> kink_per_qp =
        bend(inner_chord, inner.middle + inner.middle + inner.end) * (inner_dz * (1.0F / 6)) +
        bend(outer_chord, outer.middle + outer.middle + outer.start) * (outer_dz * (1.0F / 6));
    const Real power = dot(kink_per_qp, kink_per_qp);
    // Bending and scattering both grow with q/p, so a field that is weaker than the material measures nothing.
    constexpr float kLeastPower = 1e-12F;
    measured_ = power > scattering_ + kLeastPower;
    const Real qp = dot(outer_chord - inner_chord, kink_per_qp) / (power + kLeastPower);
    seed_qp_ = select(measured_, clamped<Real>(qp, -kMaxQp, kMaxQp), Real(0.0F));
    ndf_ = ndf_ - select(measured_, Real(1.0F), Real(0.0F));
  }

  /// Looks over the hits: counts degrees of freedom and material, and fits a straight line. Returns the inner
  /// station that is nearest to `middle_z`.
  FLES_INLINE Real survey(const Walk<L>& walk, const Real& middle_z) {
    struct Sums {
      Real w = 0.0F, z = 0.0F, zz = 0.0F, value = 0.0F, z_value = 0.0F;
      FLES_INLINE void add(const Real& weight, const Real& dz, const Real& v) {
        w = w + weight;
        z = z + weight * dz;
        zz = zz + weight * dz * dz;
        value = value + weight * v;
        z_value = z_value + weight * dz * v;
      }
    };
    Sums x;
    Sums y;
    Real middle_station = walk.span.second;
    Real distance = kLargeDistance;
    Real times = 0.0F;
    Real positions = 0.0F;
    scattering_ = 0.0F;
    for (int s = 0; s < detector_.station_count; ++s) {
      const StationModel& station = detector_.stations[s];
      const Index index = walk.slot(s, 0);
      const Mask present = walk.is_hit(index);
      const Mask inside = walk.span.first < static_cast<float>(s) && walk.span.last > static_cast<float>(s);
      scattering_ = select(inside, scattering_ + station.scattering, scattering_);
      if (!any(present)) continue;

      const Measurement<Real> hit = walk.measurement(index);
      const Real count = select(present, select(walk.is_hit(walk.slot(s, 1)), Real(2.0F), Real(1.0F)), Real(0.0F));
      positions = positions + count;
      times = times + (station.pixels ? select(walk.is_frame(hit), Real(0.0F), count) : count);
      const Real dz = hit.z - middle_z;
      constexpr float kFaint = 1e-4F;  // Lets unmeasured values set the line only where there is nothing else.
      const auto weight = [&](const Real& variance) {
        return select(present, select(variance > unmeasured_variance_, Real(kFaint), Real(1.0F)), Real(0.0F));
      };
      x.add(weight(hit.covariance.xx), dz, hit.position.x);
      y.add(weight(hit.covariance.yy), dz, hit.position.y);
      const Mask nearer = present && inside && abs(dz) < distance;
      distance = select(nearer, abs(dz), distance);
      middle_station = select(nearer, Real(static_cast<float>(s)), middle_station);
    }
    const auto slope = [](const Sums& s) { return (s.w * s.z_value - s.z * s.value) / (s.w * s.zz - s.z * s.z); };
    line_z_ = middle_z;
    line_slope_ = {slope(x), slope(y)};
    line_ = {(x.value - line_slope_.x * x.z) / x.w, (y.value - line_slope_.y * y.z) / y.w};
    ndf_ = 2.0F * positions - 4.0F + larger<Real>(times - 1.0F, 0.0F);
    return middle_station;
  }

  /// An unmeasured coordinate may hold any value, which would spoil the linearisation. It gets the line's.
  FLES_INLINE void tame(Measurement<Real>& hit) const {
    const Mask no_x = hit.covariance.xx > unmeasured_variance_;
    const Mask no_y = hit.covariance.yy > unmeasured_variance_;
    if (!any(no_x || no_y)) return;
    const Vec2<Real> on_line = line_ + line_slope_ * (hit.z - line_z_);
    hit.position = {select(no_x, on_line.x, hit.position.x), select(no_y, on_line.y, hit.position.y)};
    hit.covariance = {smaller(hit.covariance.xx, unmeasured_variance_),
                      select(no_x || no_y, Real(0.0F), hit.covariance.xy),
                      smaller(hit.covariance.yy, unmeasured_variance_)};
  }

  /// Joins `other`, a hit on an overlapping sensor, to `hit` along `slope`. Returns their chi2.
  FLES_INLINE Real join(Measurement<Real>& hit, const Measurement<Real>& other, const Vec2<Real>& slope,
                        const Walk<L>& walk) const {
    // The slopes are known to about the scattering of a few stations.
    const Real dz = hit.z - other.z;
    const Real blur = dz * dz * scattering_ * walk.particle.scattering * 0.5F;
    const Sym2<Real> covariance = other.covariance + Sym2<Real>{blur, 0.0F, blur};
    const Sym2<Real> sum = hit.covariance + covariance;
    const Real inverse_determinant = 1.0F / determinant(sum);
    const Vec2<Real> residual = other.position + slope * dz - hit.position;
    const Vec2<Real> pull = adjugate(sum) * residual * inverse_determinant;
    hit.position = hit.position + hit.covariance * pull;
    hit.covariance = covariance * (determinant(hit.covariance) * inverse_determinant) +
                     hit.covariance * (determinant(covariance) * inverse_determinant);

    const Real delay = other.t + dz * walk.particle.pace - hit.t;
    const Real t_weight = select(walk.is_frame(hit), Real(0.0F), 1.0F / (hit.t_variance + other.t_variance));
    hit.t = hit.t + delay * hit.t_variance * t_weight;
    hit.t_variance = select(walk.is_frame(hit), hit.t_variance, hit.t_variance * other.t_variance * t_weight);
    return dot(residual, pull) + delay * delay * t_weight;
  }

  /// Makes one measurement of a station's hits, at the z of the one that the walk meets last. Returns their chi2.
  FLES_INLINE Real combine(Measurement<Real>& hit, const Index& second, const Mask& two, const Vec2<Real>& slope,
                           const Walk<L>& walk) const {
    tame(hit);
    if (!any(two)) return 0.0F;
    Measurement<Real> behind = walk.measurement(second);
    tame(behind);
    Measurement<Real> joined = walk.step() > 0 ? behind : hit;
    const Real chi2 = join(joined, walk.step() > 0 ? hit : behind, slope, walk);
    assign_where(two, hit, joined);
    return select(two, chi2, Real(0.0F));
  }

  FLES_INLINE void pass(Walk<L>& walk, const Real& qp) const {
    const float assumed_qp2 = 1 / square(settings_.assumed_momentum);
    walk.start(qp, select(measured_, Real(1 / square(2 * kMaxQp)), Real(1 / assumed_qp2)),
               Particle<Real>::with(qp, select(measured_, qp * qp, Real(assumed_qp2)), settings_.mass),
               [&](Measurement<Real>& hit, const Real& station, const Vec2<Real>& slope) {
                 const Index second = walk.slot(station, 1);
                 return combine(hit, second, walk.is_hit(second), slope, walk);
               });

    for (int s = walk.begin(); s != walk.end(); s += walk.step()) {
      const Mask active = walk.is_past(s, walk.span.second) && !walk.is_past(s, walk.span.last);
      if (!any(active)) continue;
      const Index index = walk.slot(s, 0);
      const Index second = walk.slot(s, 1);
      const Mask present = active && walk.is_hit(index);
      const Mask two = active && walk.is_hit(second);
      Measurement<Real> hit = walk.measurement(index);
      Real z = select(present, hit.z, Real(detector_.stations[s].z()));
      if (walk.step() > 0 && any(two)) z = select(two, walk.measurement(second).z, z);
      walk.advance(s, z, active);
      walk.filter.chi2 = walk.filter.chi2 + combine(hit, second, two, limited(walk.filter.best_slope()), walk);
      walk.add(hit, s, present);
    }
  }

  static constexpr float kLargeDistance = 1e30F;

  const DetectorView& detector_;
  const FitSettings& settings_;
  Real seed_qp_;
  Mask measured_;
  Real ndf_;
  Real scattering_;  ///< Of the stations between the ends.
  Real unmeasured_variance_;
  Real line_z_;
  Vec2<Real> line_, line_slope_;
};

}  // namespace fles
