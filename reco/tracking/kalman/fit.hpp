#pragma once

#include "reco/data/tracks.hpp"
#include "reco/settings.hpp"
#include "reco/tracking/kalman/dedx.hpp"
#include "reco/tracking/kalman/fitted.hpp"
#include "reco/tracking/kalman/walk.hpp"

// The track fit: a seed from three hits, and one pass inward. The filter ends with the state at the first hit, and a
// smoother beside it gives the state at the last. A track whose seed was far off gets a second pass.
namespace fles {

template <class L>
class TrackFit {
 public:
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  using Index = typename L::Index;

  static constexpr int kMostPasses = 2;

  /// What a pass starts from.
  struct Guess {
    Real qp;          ///< Where the equations are linearised, at the last hit.
    Real middle_qp;   ///< Halfway along the track, for the effects of material.
    Real hypothesis;  ///< As in FitHints.
  };

  /// Every track needs hits on three stations.
  FLES_INLINE static FittedTrack<Real> run(const DetectorView& detector, const FitSettings& settings,
                                           const Measurement<float>* hits, const SlotView& tracks, const Index& track,
                                           const FitHints<Real>& hints) {
    TrackFit fit(detector, settings, hits, tracks, track, hints);
    Guess guess = fit.seed();
    // Where only some lanes need another pass, the others repeat theirs and get the same bits.
    for (int passes = 1;; ++passes) {
      fit.pass(guess);
      if (passes == kMostPasses || !any(fit.renew(guess))) return fit.result();
    }
  }

  /// Finds the seed.
  FLES_INLINE TrackFit(const DetectorView& detector, const FitSettings& settings, const Measurement<float>* hits,
                       const SlotView& tracks, const Index& track, const FitHints<Real>& hints)
      : detector_(detector),
        settings_(settings),
        hints_(hints),
        walk_(detector, hits, tracks, track, Direction::kInward) {
    const Span<Real>& span = walk_.span;
    Measurement<Real> inmost = hit_on(span.last);
    Measurement<Real> outmost = hit_on(span.first);
    const Real length = outmost.z - inmost.z;
    const Real middle_station = survey(inmost.z + 0.5F * length);
    Measurement<Real> middle = hit_on(middle_station);

    unmeasured_variance_ = square(kUnmeasuredShare * length);
    line_ = {inmost.z, inmost.position, {0.0F, 0.0F}};
    if (any(lacks_coordinate(inmost) || lacks_coordinate(middle) || lacks_coordinate(outmost) ||
            lacks_coordinate(hit_on(span.second)))) {
      line_ = straight_line(middle.z);
      tame(inmost, line_.at(inmost.z));
      tame(middle, line_.at(middle.z));
      tame(outmost, line_.at(outmost.z));
    }

    // The kink between the two chords, against the kink that the field gives at q/p = 1.
    const auto [inner_field, outer_field] = fields_beside(inmost, middle, outmost, middle_station);
    const Real inner_dz = middle.z - inmost.z;
    const Real outer_dz = outmost.z - middle.z;
    const Vec2<Real> inner_chord = limited((middle.position - inmost.position) * one_over(inner_dz));
    const Vec2<Real> outer_chord = limited((outmost.position - middle.position) * one_over(outer_dz));
    const Vec2<Real> kink_per_qp =
        bend(inner_chord, inner_field) * (0.5F * inner_dz) + bend(outer_chord, outer_field) * (0.5F * outer_dz);
    const Real power = dot(kink_per_qp, kink_per_qp);
    // Bending and scattering both grow with q/p, so a field that is weaker than the material measures nothing.
    constexpr float kLeastPower = 1e-12F;
    measured_ = power > scattering_ + kLeastPower;
    const Real qp = dot(outer_chord - inner_chord, kink_per_qp) * one_over(power + kLeastPower);
    seed_qp_ = select(measured_, clamped<Real>(qp, -kMaxQp, kMaxQp), Real(0.0F));
    ndf_ = ndf_ - select(measured_, Real(1.0F), Real(0.0F));
  }

  [[nodiscard]] FLES_INLINE Guess seed() const { return {seed_qp_, seed_qp_, hints_.hypothesis}; }

  /// Runs the filter.
  FLES_INLINE void pass(const Guess& guess) {
    hints_.hypothesis = guess.hypothesis;
    const Span<Real>& span = walk_.span;
    const float assumed_qp2 = one_over(square(settings_.assumed_momentum));
    identity_ = identify(hints_, guess.middle_qp, settings_.mass, detector_.dedx_ceiling);
    assign_where(!measured_, identity_, {settings_.mass, 1.0F, static_cast<float>(kUnidentified)});
    walk_.start(guess.qp, select(measured_, Real(1 / square(2 * kMaxQp)), Real(one_over(assumed_qp2))),
                Particle<Real>::with(guess.middle_qp, select(measured_, square(guess.middle_qp), Real(assumed_qp2)),
                                     identity_.mass * one_over(identity_.units), identity_.units),
                [&](Measurement<Real>& hit, const Real& station, const Vec2<Real>& slope) {
                  tame(hit, line_.at(hit.z));
                  const Index second = walk_.slot(station, 1);
                  return combine(hit, second, walk_.is_hit(second), slope, station == span.first);
                });

    // The first two stations of any track are behind it by now.
    for (int s = walk_.begin() - 2; s >= 0; --s) {
      const Mask active = walk_.is_past(s, span.second) && !walk_.is_past(s, span.last);
      if (!any(active)) continue;
      const Index index = walk_.slot(s, 0);
      const Index second = walk_.slot(s, 1);
      const Mask present = active && walk_.is_hit(index);
      Measurement<Real> hit = walk_.measurement(index);
      walk_.advance(s, select(present, hit.z, Real(detector_.stations[s].z())), active);

      Filter<Real>& f = walk_.filter;
      tame(hit, f.best_position());
      f.chi2 = f.chi2 + combine(hit, second, active && walk_.is_hit(second), limited(f.best_slope()), Mask(false));
      walk_.add(hit, s, present);
    }
  }

  /// Replaces the guess of the last pass by its result where the two are far apart or the mass was wrong, and returns
  /// those lanes.
  FLES_INLINE Mask renew(Guess& guess) const {
    auto& [qp, middle_qp, hypothesis] = guess;
    // The equations are linear well beyond this, but the scattering, and so the errors, would be off by as much.
    constexpr float kShare = 0.08F;
    constexpr float kNegligible = 0.01F;  // 1/GeV
    const Real& shift = walk_.filter.qp_shift;
    const Real new_qp = clamped<Real>(qp + shift, -kMaxQp, kMaxQp);
    const Real new_middle_qp = 0.5F * (new_qp + clamped<Real>(walk_.filter.best_qp(), -kMaxQp, kMaxQp));
    const SpeciesChoice<Real> choice =
        identify_with_scattering(hints_, new_middle_qp, {walk_.particle.scattering, walk_.filter.chi2, ndf_},
                                 settings_.mass, detector_.dedx_ceiling);
    const Mask is_chosen = choice.hypothesis >= 0.0F;
    const Mask is_other = is_chosen && !(choice.mass == identity_.mass);
    const Mask far = measured_ && (is_other || abs(shift) > kShare * abs(qp) + kNegligible);
    hypothesis = select(far && is_chosen, choice.hypothesis, hypothesis);
    qp = select(far, new_qp, qp);
    middle_qp = select(far, new_middle_qp, middle_qp);
    return far;
  }

  [[nodiscard]] FLES_INLINE FittedTrack<Real> result() const {
    const Filter<Real>& f = walk_.filter;
    FittedTrack<Real> track{.first = state_of(f),
                            .last = state_of(walk_.smoother, f, walk_.particle),
                            .first_ns = 0.0F,
                            .last_ns = 0.0F,
                            .chi2 = f.chi2,
                            .ndf = ndf_,
                            .momentum_measured = select(measured_, Real(1.0F), Real(0.0F)),
                            .identity = identity_};
    take_own_time(track.last);
    track.first_ns = take_whole_ns(track.first.t);
    track.last_ns = take_whole_ns(track.last.t);
    track.first.qp = select(measured_, track.first.qp, Real(0.0F));
    track.last.qp = select(measured_, track.last.qp, Real(0.0F));
    return track;
  }

 private:
  /// A coordinate with an error above this share of the track's length is taken as not measured.
  static constexpr float kUnmeasuredShare = 0.1F;

  struct Line {
    Real z;
    Vec2<Real> position, slope;

    [[nodiscard]] FLES_INLINE Vec2<Real> at(const Real& other_z) const { return position + slope * (other_z - z); }
  };

  [[nodiscard]] FLES_INLINE Measurement<Real> hit_on(const Real& station) const {
    return walk_.measurement(walk_.slot(station, 0));
  }

  /// What turns the track off the inner and the outer chord at the middle hit.
  [[nodiscard]] FLES_INLINE std::array<Vec3<Real>, 2> fields_beside(const Measurement<Real>& inmost,
                                                                    const Measurement<Real>& middle,
                                                                    const Measurement<Real>& outmost,
                                                                    const Real& station) const {
    const Span<Real>& span = walk_.span;
    if (!detector_.has_smooth_field()) {
      return {field_towards<L>(detector_, station, span.last, middle.position),
              field_towards<L>(detector_, station, span.first, middle.position)};
    }
    const Real half = 0.5F;
    const Real two_thirds = 2.0F / 3;
    const FieldLookup<L> inner(walk_.plane_between(span.last, station), (inmost.position + middle.position) * half);
    const FieldLookup<L> outer(walk_.plane_between(station, span.first), (middle.position + outmost.position) * half);
    const Vec3<Real> own = field_at<L>(detector_, walk_.plane_on(station), middle.position) * half;
    return {(inner.read(detector_) + own) * two_thirds, (outer.read(detector_) + own) * two_thirds};
  }

  /// A clock that could tell masses apart knows the time at the last hit better than the other hits do.
  FLES_INLINE void take_own_time(FittedState<Real>& last) const {
    constexpr float kLagInErrors = 4;
    const Measurement<Real> hit = hit_on(walk_.span.first);
    const Mask is_precise =
        square(kLagInErrors) * hit.t_variance < square(walk_.smoother.path) * walk_.particle.pace_variance;
    constexpr int kFirstCell = kT * (kT + 1) / 2;
    last.t = select(is_precise, hit.t, last.t);
    FLES_UNROLL
    for (int i = 0; i <= kT; ++i)
      last.covariances[kFirstCell + i] =
          select(is_precise, i == kT ? hit.t_variance : Real(0.0F), last.covariances[kFirstCell + i]);
  }

  /// Splits a time of the walk into whole nanoseconds from the hits' zero, and the fraction that stays in `t`.
  FLES_INLINE Real take_whole_ns(Real& t) const {
    constexpr float kLongest = 1e9F;  // Fits an Index.
    const auto floor = [](const Real& value) {
      const Real truncated = L::to_real(L::to_index(value));
      return select(truncated > value, truncated - 1.0F, truncated);
    };
    const Real whole_origin = floor(walk_.t_origin);
    const Real rest = clamped<Real>(walk_.t_origin - whole_origin + t, -kLongest, kLongest);
    const Real whole = floor(rest);
    t = smaller<Real>(rest - whole, 0.99999994F);
    return whole_origin + whole;
  }

  /// Counts degrees of freedom and material. Returns the inner station with a hit that is nearest to `middle_z`.
  FLES_INLINE Real survey(const Real& middle_z) {
    constexpr float kFarAway = 1e30F;
    Real middle_station = walk_.span.second;
    Real least_distance = kFarAway;
    Real positions = 0.0F;
    Real frames = 0.0F;
    scattering_ = 0.0F;
    for (int s = 0; s < detector_.station_count; ++s) {
      const StationModel& station = detector_.stations[s];
      const Index index = walk_.slot(s, 0);
      const Mask present = walk_.is_hit(index);
      const Real count = select(present, select(walk_.is_hit(walk_.slot(s, 1)), Real(2.0F), Real(1.0F)), Real(0.0F));
      positions = positions + count;
      if (station.pixels) frames = select(walk_.is_frame(walk_.measurement(index)), frames + count, frames);

      const Mask inside = walk_.span.last < static_cast<float>(s) && walk_.span.first > static_cast<float>(s);
      scattering_ = select(inside, scattering_ + station.scattering, scattering_);
      const Real distance = abs(station.z() - middle_z);
      const Mask nearer = present && inside && distance < least_distance;
      least_distance = select(nearer, distance, least_distance);
      middle_station = select(nearer, Real(static_cast<float>(s)), middle_station);
    }
    ndf_ = 2.0F * positions - 4.0F + larger<Real>(positions - frames - 1.0F, 0.0F) * hints_.timed;
    return middle_station;
  }

  /// Through the measured coordinates.
  [[nodiscard]] FLES_INLINE Line straight_line(const Real& z) const {
    struct Sums {
      Real w = 0.0F, z = 0.0F, zz = 0.0F, value = 0.0F, z_value = 0.0F;
      FLES_INLINE void add(const Real& weight, const Real& dz, const Real& v) {
        w = w + weight;
        z = z + weight * dz;
        zz = zz + weight * dz * dz;
        value = value + weight * v;
        z_value = z_value + weight * dz * v;
      }
      [[nodiscard]] FLES_INLINE Real slope() const { return (w * z_value - z * value) / (w * zz - z * z); }
      [[nodiscard]] FLES_INLINE Real offset() const { return (value - slope() * z) / w; }
    };
    Sums x;
    Sums y;
    for (int s = 0; s < detector_.station_count; ++s) {
      const Index index = walk_.slot(s, 0);
      const Measurement<Real> hit = walk_.measurement(index);
      constexpr float kFaint = 1e-4F;  // Lets unmeasured values set the line only where there is nothing else.
      const auto weight = [&](const Real& variance) {
        return select(walk_.is_hit(index), select(variance > unmeasured_variance_, Real(kFaint), Real(1.0F)),
                      Real(0.0F));
      };
      x.add(weight(hit.covariance.xx), hit.z - z, hit.position.x);
      y.add(weight(hit.covariance.yy), hit.z - z, hit.position.y);
    }
    return {z, {x.offset(), y.offset()}, {x.slope(), y.slope()}};
  }

  [[nodiscard]] FLES_INLINE Mask lacks_coordinate(const Measurement<Real>& hit) const {
    return larger(hit.covariance.xx, hit.covariance.yy) > unmeasured_variance_;
  }

  /// An unmeasured coordinate may hold any value, which would spoil the linearisation. It gets the guess.
  FLES_INLINE void tame(Measurement<Real>& hit, const Vec2<Real>& guess) const {
    const Mask lacks = lacks_coordinate(hit);
    if (!any(lacks)) return;
    const Sym2<Real>& given = hit.covariance;
    hit.position = {select(given.xx > unmeasured_variance_, guess.x, hit.position.x),
                    select(given.yy > unmeasured_variance_, guess.y, hit.position.y)};
    hit.covariance = {smaller(given.xx, unmeasured_variance_), select(lacks, Real(0.0F), given.xy),
                      smaller(given.yy, unmeasured_variance_)};
  }

  /// Joins `other`, a hit on an overlapping sensor, to `hit` along `slope`. Returns their chi2.
  FLES_INLINE Real join(Measurement<Real>& hit, const Measurement<Real>& other, const Vec2<Real>& slope) const {
    // The slopes are known to about the scattering of a few stations.
    const Real dz = hit.z - other.z;
    const Real blur = dz * dz * scattering_ * walk_.particle.scattering * 0.5F;
    const Sym2<Real> covariance = other.covariance + Sym2<Real>{blur, 0.0F, blur};
    const Sym2<Real> sum = hit.covariance + covariance;
    const Real inverse_determinant = one_over(determinant(sum));
    const Vec2<Real> residual = other.position + slope * dz - hit.position;
    const Vec2<Real> pull = adjugate(sum) * residual * inverse_determinant;
    hit.position = hit.position + hit.covariance * pull;
    hit.covariance = covariance * (determinant(hit.covariance) * inverse_determinant) +
                     hit.covariance * (determinant(covariance) * inverse_determinant);

    const Real delay = other.t + dz * walk_.particle.pace - hit.t;
    const Real t_weight = select(walk_.is_frame(hit), Real(0.0F), one_over(hit.t_variance + other.t_variance));
    hit.t = hit.t + delay * hit.t_variance * t_weight;
    hit.t_variance = select(walk_.is_frame(hit), hit.t_variance, hit.t_variance * other.t_variance * t_weight);
    return dot(residual, pull) + delay * delay * t_weight;
  }

  /// Makes one measurement of `hit` and the `second` behind it, in the lanes that have `two`. It lies at the z of
  /// `hit`, but for the lanes of `at_second`. Returns their chi2.
  FLES_INLINE Real combine(Measurement<Real>& hit, const Index& second, const Mask& two, const Vec2<Real>& slope,
                           const Mask& at_second) const {
    if (!any(two)) return 0.0F;
    Measurement<Real> other = walk_.measurement(second);
    tame(other, hit.position);
    Measurement<Real> joined = hit;
    assign_where(at_second, joined, other);
    assign_where(at_second, other, hit);
    const Real chi2 = join(joined, other, slope);
    assign_where(two, hit, joined);
    return select(two, chi2, Real(0.0F));
  }

  const DetectorView& detector_;
  const FitSettings& settings_;
  FitHints<Real> hints_;
  Identification<Real> identity_;
  Walk<L, true> walk_;
  Real seed_qp_;
  Mask measured_;
  Real ndf_;
  Real scattering_;  ///< Of the stations between the ends.
  Real unmeasured_variance_;
  Line line_;  ///< It is fitted only if a hit of the seed or of the start lacks a coordinate.
};

}  // namespace fles
