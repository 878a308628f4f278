#pragma once

#include "reco/data/tracks.hpp"
#include "reco/detector/volume.hpp"
#include "reco/math/dense.hpp"
#include "reco/settings.hpp"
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
  // Only a track has the next two.
  T fitted_loss;  ///< What its fit took for momentum_loss(), times the charge.
  T material;     ///< The radiation lengths from here to where its momentum is measured.
  T unused;
};

/// A track with its q/p as the sign of the charge and 1/p, and with its mass for each unit of charge. `fit` stands in
/// for what the track does not say.
template <class T>
FLES_INLINE TrackParameters<T> parameters_of(const VolumeView& volume, const Track& track, const FitSettings& fit) {
  constexpr float kLeastInverseP = 1e-4F;
  const TrackState& state = track.first;
  const T sign = state.qp < 0 ? -1 : 1;
  const T inverse_p = track.momentum_measured != 0 ? larger(kLeastInverseP, abs(state.qp)) : 1 / fit.assumed_momentum;
  const auto units = static_cast<float>(larger(abs(int{track.charge}), 1));
  const T mass = track.mass > 0 ? track.mass / units : fit.mass;
  // A fit measures the momentum in the middle of the track.
  float material = 0;
  for (int s = 0; s < volume.detector.station_count; ++s) {
    const StationModel& station = volume.detector.stations[s];
    if (station.z() > state.z - volume.station_reach && station.z() < track.last.z - volume.station_reach)
      material += 0.5F * station.radiation_lengths;
  }
  TrackParameters<T> parameters{state.z,
                                {state.x, state.y},
                                {state.tx, state.ty},
                                inverse_p,
                                square(mass),
                                sign,
                                {},
                                momentum_loss(inverse_p, mass) * units,
                                material * path_factor(limited(Vec2<float>{state.tx, state.ty})),
                                0};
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
    // To first order, this is what a fit with its energy loss gives.
    constexpr float kMostShift = 0.2F;
    const T more_loss = momentum_loss(parameters.inverse_p, mass / units) * units - parameters.fitted_loss;
    parameters.inverse_p /= 1 + clamped<T>(more_loss * parameters.material, -kMostShift, kMostShift);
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
  constexpr float kStepsWhenCurling = 9;
  const Real qp = clamped<Real>(parameters.charge * parameters.inverse_p, -kMaxQp, kMaxQp);
  const Real steps_per_cm = larger<Real>(abs(qp) * (kStepsPerRadian * kCurvaturePerTesla * volume.strongest_field),
                                         select(parameters.charge == 0.0F, Real(0.0F), Real(volume.steps_per_cm)));
  const Real steps = L::to_real(L::to_index(clamped<Real>(abs(z - parameters.z) * steps_per_cm + 1.0F, 1.0F,
                                                          kStepsWhenCurling + volume.steps_per_cm * volume.length)));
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

/// What the stations on the way do to a particle.
template <class T>
struct MaterialOnTheWay {
  Symmetric<T, 4> scattering;  ///< Adds to the covariance of position and slope.
  T inverse_p;                 ///< At the end.
};

template <class T>
FLES_INLINE MaterialOnTheWay<T> material_on_the_way(const VolumeView& volume, const TrackParameters<T>& parameters,
                                                    const Transfer<T>& way, const T& z) {
  const T low = smaller(parameters.z, z) - volume.station_reach;
  const T high = larger(parameters.z, z) - volume.station_reach;
  std::array<T, 3> moments{0.0F, 0.0F, 0.0F};  // Of the scattering, with the powers of its lever arm.
  T radiation_lengths = 0.0F;
  for (int s = 0; s < volume.detector.station_count; ++s) {
    const StationModel& station = volume.detector.stations[s];
    const auto between = low < station.z() && high > station.z();
    if (!any(between)) continue;
    const T lever = z - station.z();
    const Vec2<T> at = way.position + (parameters.position - way.position) * (lever / (z - parameters.z));
    const auto crosses = between && abs(at.x - station.centre.x) < station.half_size.x &&
                         abs(at.y - station.centre.y) < station.half_size.y &&
                         (abs(at.x) > station.hole_half_size.x || abs(at.y) > station.hole_half_size.y);
    const T variance = select(crosses, T(station.scattering), T(0.0F));
    radiation_lengths = select(crosses, radiation_lengths + station.radiation_lengths, radiation_lengths);
    moments = {moments[0] + variance, moments[1] + variance * lever, moments[2] + variance * lever * lever};
  }
  const T inverse_p2 = square(parameters.inverse_p);
  const Heading<T> heading = heading_of((parameters.slope + way.slope) * T(0.5F));
  const Symmetric<T, 2> angles = dense(slope_scattering<T>(
      heading.slope, heading.path, square(parameters.charge) * inverse_p2 * (1.0F + parameters.mass2 * inverse_p2)));
  MaterialOnTheWay<T> effects{
      Symmetric<T, 4>::of([&](int i, int j) { return angles(i % 2, j % 2) * moments[2 - i / 2 - j / 2]; }),
      parameters.inverse_p};
  const auto ionises = radiation_lengths > 0.0F && parameters.mass2 >= 0.0F;
  if (!any(ionises)) return effects;
  constexpr float kMostLoss = 0.2F;
  const T loss = smaller<T>(momentum_loss(parameters.inverse_p, sqrt(parameters.mass2)) * square(parameters.charge) *
                                radiation_lengths * heading.path,
                            kMostLoss);
  effects.inverse_p = select(ionises, parameters.inverse_p * (1.0F + select(z < parameters.z, 0.0F - loss, loss)),
                             parameters.inverse_p);
  return effects;
}

/// The parameters at the end of `way`, which is their transfer() to `z`.
template <class T>
FLES_INLINE TrackParameters<T> moved(const VolumeView& volume, const TrackParameters<T>& parameters,
                                     const Transfer<T>& way, const T& z) {
  const Matrix<T, 4, 3> gain = way.gain();
  const Matrix<T, 4, 6> gained = gain * block<3, 6>(parameters.covariance, kTx, 0);
  const MaterialOnTheWay<T> material = material_on_the_way(volume, parameters, way, z);
  const Symmetric<T, 4> added = symmetric_product(block<4, 3>(gained, 0, kTx), gain) + material.scattering;
  const auto covariance = Symmetric<T, 6>::of([&](int i, int j) {
    if (j >= 4) return parameters.covariance(i, j);
    if (i >= 4) return parameters.covariance(i, j) + gained(j, i);
    return parameters.covariance(i, j) + gained(j, i) + gained(i, j) + added(i, j);
  });
  return {
      z,          way.position,           way.slope,           material.inverse_p, parameters.mass2, parameters.charge,
      covariance, parameters.fitted_loss, parameters.material, parameters.unused};
}

}  // namespace fles
