#pragma once

#include "reco/data/tracks.hpp"
#include "reco/detector/volume.hpp"
#include "reco/math/dense.hpp"
#include "reco/tracking/kalman/material.hpp"
#include "reco/tracking/kalman/motion.hpp"

// A particle as it crosses a plane of constant z. Tracks and mothers take this form to be daughters.
namespace fles {

template <class T>
struct alignas(kRecordAlignment<T>) TrackParameters {
  T z;
  Vec2<T> position, slope;
  T inverse_p, mass2;
  T charge;
  Symmetric<T, 6> covariance;  ///< Of position, slope, inverse_p and mass2.
  Vec3<T> unused;
};

/// A track with its q/p as the sign of the charge and 1/p. `p` stands in where the momentum was not measured.
template <class T>
FLES_INLINE TrackParameters<T> parameters_of(const Track& track, float mass, float p) {
  constexpr float kLeastInverseP = 1e-4F;
  const TrackState& state = track.first;
  const T sign = state.qp < 0 ? -1 : 1;
  const T inverse_p = track.momentum_measured != 0 ? larger(kLeastInverseP, abs(state.qp)) : 1 / p;
  TrackParameters<T> parameters{state.z, {state.x, state.y}, {state.tx, state.ty}, inverse_p, square<T>(mass), sign, {},
                                {}};
  for (int i = 0; i < Symmetric<T, 6>::place(kT, 0); ++i) parameters.covariance.cells[i] = state.covariances[i];
  for (int i = 0; i < kQp; ++i) parameters.covariance(kQp, i) *= sign;
  return parameters;
}

/// A mass and charge hypothesis for a track.
struct Hypothesis {
  float mass;
  float units;  ///< Of charge.

  /// The factor on the variances of a track with these fitted `parameters`. Where two masses make a difference at all,
  /// scattering dominates the errors. A lighter particle gets no smaller errors: an electron radiates.
  template <class T>
  [[nodiscard]] FLES_INLINE T widening(const TrackParameters<T>& parameters) const {
    const T inverse_p2 = square(parameters.inverse_p);
    return larger<T>(1, (1 + square(mass / units) * inverse_p2) / (1 + parameters.mass2 * inverse_p2));
  }

  template <class T>
  [[nodiscard]] FLES_INLINE TrackParameters<T> applied_to(TrackParameters<T> parameters) const {
    const T factor = widening(parameters);
    for (T& cell : parameters.covariance.cells) cell *= factor;
    for (int i = 0; i <= kQp; ++i) parameters.covariance(kQp, i) /= units;
    parameters.covariance(kQp, kQp) /= units;
    parameters.inverse_p /= units;
    parameters.charge *= units;
    parameters.mass2 = square<T>(mass);
    return parameters;
  }
};

/// The propagation of track parameters to another z, and its Jacobian.
template <class T>
struct Transfer {
  Vec2<T> position, slope;
  Mat2<T> position_per_slope, slope_per_slope;
  Vec2<T> position_per_inverse_p, slope_per_inverse_p;
  Vec3<T> field;
  T path;  ///< Its length, negative against the direction of motion.

  /// Whether it got there, and did not turn back on the way.
  [[nodiscard]] FLES_INLINE auto arrived() const { return abs(slope.x) < kMaxSlope && abs(slope.y) < kMaxSlope; }

  /// What position and slope gain from a change of slope and inverse_p at the start.
  [[nodiscard]] FLES_INLINE Matrix<T, 4, 3> gain() const {
    const Mat2<T>& p = position_per_slope;
    const Mat2<T>& s = slope_per_slope;
    return {{p.xx, p.xy, position_per_inverse_p.x, p.yx, p.yy, position_per_inverse_p.y,  //
             s.xx - 1.0F, s.xy, slope_per_inverse_p.x, s.yx, s.yy - 1.0F, slope_per_inverse_p.y}};
  }
};

/// Equal Runge-Kutta steps, as many as the field and the distance ask for.
template <class L, class Real = typename L::Real>
FLES_INLINE Transfer<Real> transfer(const VolumeView& volume, const TrackParameters<Real>& parameters, const Real& z) {
  constexpr float kStepsPerRadian = 5;
  constexpr float kStepsPerTracker = 3;
  constexpr float kMostSteps = 12;
  const Real qp = clamped<Real>(parameters.charge * parameters.inverse_p, -kMaxQp, kMaxQp);
  const Real steps_per_cm =
      larger<Real>(abs(qp) * (kStepsPerRadian * kCurvaturePerTesla * volume.strongest_field),
                   select(parameters.charge == 0.0F, Real(0.0F), Real(kStepsPerTracker / volume.length)));
  const Real steps =
      L::to_real(L::to_index(clamped<Real>(abs(z - parameters.z) * steps_per_cm + 1.0F, 1.0F, kMostSteps)));
  const Real dz = (z - parameters.z) / steps;

  const Vec2<Real> none{0.0F, 0.0F};
  Transfer<Real> done{parameters.position,
                      parameters.slope,
                      {0.0F, 0.0F, 0.0F, 0.0F},
                      {1.0F, 0.0F, 0.0F, 1.0F},
                      none,
                      none,
                      volume.field_at<L>(parameters.position, parameters.z),
                      0.0F};
  for (int count = 0; any(steps > static_cast<float>(count)); ++count) {
    const auto taken = static_cast<float>(count);
    const Real from = parameters.z + dz * taken;
    const Vec2<Real> half_way = limited(done.slope) * (0.5F * dz);
    const Vec2<Real> sag = Vec2<Real>{0.0F - done.field.y, done.field.x} * (0.125F * kCurvaturePerTesla * qp * dz * dz);
    const Vec2<Real> middle = done.position + half_way + sag;
    const FieldAlong<Real> field{done.field, volume.field_at<L>(middle, from + 0.5F * dz),
                                 volume.field_at<L>(middle + half_way + sag * Real(3.0F), from + dz)};
    const Step<Real> step = step_through(field, done.slope, qp, dz);
    const Mat2<Real> shift = step.turn * dz;
    const Mat2<Real> turn = step.turn * step.turn;
    assign_where(
        steps > taken, done,
        {done.position + step.position_change, done.slope + step.slope_change,
         done.position_per_slope + shift * done.slope_per_slope, turn * done.slope_per_slope,
         done.position_per_inverse_p + shift * done.slope_per_inverse_p + step.position_per_qp * parameters.charge,
         turn * done.slope_per_inverse_p + step.slope_per_qp * parameters.charge, field.end, done.path + step.path});
  }
  return done;
}

/// What the stations on the way add to the covariance of position and slope. Their energy loss, a few tenths of an MeV
/// each, is left out.
template <class T>
FLES_INLINE Symmetric<T, 4> scattering_on_the_way(const VolumeView& volume, const TrackParameters<T>& parameters,
                                                  const Transfer<T>& way, const T& z) {
  const T low = smaller(parameters.z, z) - volume.station_reach;
  const T high = larger(parameters.z, z) - volume.station_reach;
  std::array<T, 3> moments{0.0F, 0.0F, 0.0F};  // Of the scattering, with the powers of its lever arm.
  for (int s = 0; s < volume.detector.station_count; ++s) {
    const StationModel& station = volume.detector.stations[s];
    const auto between = low < station.z() && high > station.z();
    if (!any(between)) continue;
    const T lever = z - station.z();
    const Vec2<T> at = way.position + (parameters.position - way.position) * (lever / (z - parameters.z));
    const auto crosses = between && abs(at.x) < station.half_size.x && abs(at.y) < station.half_size.y &&
                         (abs(at.x) > station.hole_half_size.x || abs(at.y) > station.hole_half_size.y);
    const T variance = select(crosses, T(station.scattering), T(0.0F));
    moments = {moments[0] + variance, moments[1] + variance * lever, moments[2] + variance * lever * lever};
  }
  const T inverse_p2 = square(parameters.inverse_p);
  const Heading<T> heading = heading_of((parameters.slope + way.slope) * T(0.5F));
  const Symmetric<T, 2> angles = dense(slope_scattering<T>(
      heading.slope, heading.path, square(parameters.charge) * inverse_p2 * (1.0F + parameters.mass2 * inverse_p2)));
  return Symmetric<T, 4>::of([&](int i, int j) { return angles(i % 2, j % 2) * moments[2 - i / 2 - j / 2]; });
}

/// The parameters at the end of `way`, which is their transfer() to `z`.
template <class T>
FLES_INLINE TrackParameters<T> moved(const VolumeView& volume, const TrackParameters<T>& parameters,
                                     const Transfer<T>& way, const T& z) {
  const Matrix<T, 4, 3> gain = way.gain();
  const Matrix<T, 4, 6> gained = gain * block<3, 6>(parameters.covariance, kTx, 0);
  const Symmetric<T, 4> added =
      symmetric_product(block<4, 3>(gained, 0, kTx), gain) + scattering_on_the_way(volume, parameters, way, z);
  const auto covariance = Symmetric<T, 6>::of([&](int i, int j) {
    if (j >= 4) return parameters.covariance(i, j);
    if (i >= 4) return parameters.covariance(i, j) + gained(j, i);
    return parameters.covariance(i, j) + gained(j, i) + gained(i, j) + added(i, j);
  });
  return {z,          way.position,     way.slope, parameters.inverse_p, parameters.mass2, parameters.charge,
          covariance, parameters.unused};
}

}  // namespace fles
