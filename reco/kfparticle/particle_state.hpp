#pragma once

#include "reco/kfparticle/track_parameters.hpp"

// A particle at a point: (x, y, z, px, py, pz, E - pz). The last adds up like the energy, but the mass follows from it
// without subtracting pz^2 from E^2, which would leave single precision nothing of its variance.
namespace fles {

inline constexpr int kMomentum = 3;  ///< Where the four components of the momentum start.

/// What became of a fit, as a number that lanes can hold.
inline constexpr float kFitted = 0, kNoVertex = 1, kMassIsFixed = 2, kUnreachable = 3;

template <class T>
struct FourMomentum {
  T x, y, z, minus;

  [[nodiscard]] FLES_INLINE T energy() const { return z + minus; }
  [[nodiscard]] FLES_INLINE T pt2() const { return x * x + y * y; }
  [[nodiscard]] FLES_INLINE T p2() const { return pt2() + z * z; }
  [[nodiscard]] FLES_INLINE T mass2() const { return minus * (minus + z + z) - pt2(); }
  [[nodiscard]] FLES_INLINE Matrix<T, 1, 4> mass2_gradient() const {
    return {{-2.0F * x, -2.0F * y, minus + minus, 2.0F * energy()}};
  }
};

template <class T>
struct alignas(kRecordAlignment<T>) ParticleState {
  Gaussian<T, 7> estimate;
  T charge, chi2, ndf;
  T status;
  T unused;

  [[nodiscard]] FLES_INLINE FourMomentum<T> momentum() const {
    return {estimate.state(3), estimate.state(4), estimate.state(5), estimate.state(6)};
  }
  [[nodiscard]] FLES_INLINE T variance_of(const Matrix<T, 1, 4>& gradient) const {
    const auto covariance = block<4, 4>(estimate.covariance, kMomentum, kMomentum);
    return larger<T>(symmetric_product(gradient * covariance, gradient)(0, 0), 0.0F);
  }
  /// Negative where its square is.
  [[nodiscard]] FLES_INLINE T mass() const {
    const T mass2 = momentum().mass2();
    return select(mass2 < 0.0F, 0.0F - sqrt(abs(mass2)), sqrt(abs(mass2)));
  }
  /// How far the mass moves for one standard deviation of its square. That stays finite for a photon.
  [[nodiscard]] FLES_INLINE T mass_error() const {
    const T error2 = sqrt(variance_of(momentum().mass2_gradient()));
    const T mass2 = abs(momentum().mass2());
    return error2 / (sqrt(mass2 + error2) + sqrt(mass2) + 1e-15F);
  }

  /// Sets the status of the lanes that are still fitted, but not `fine`.
  template <class Mask>
  FLES_INLINE void require(const Mask& fine, float otherwise) {
    status = select(status == kFitted && !fine, T(otherwise), status);
  }
  FLES_INLINE void require_soundness(float otherwise) {
    constexpr float kHuge = 1e30F;
    require(estimate.is_sound() && momentum().z > 0.0F && momentum().energy() > 0.0F && abs(chi2) < kHuge, otherwise);
  }
};

/// The momentum for (tx, ty, 1/p, m^2), and its derivatives by those.
template <class T>
struct Kinematics {
  Tuple<T, 4> momentum;
  Matrix<T, 4, 4> gradient;

  FLES_INLINE explicit Kinematics(const Tuple<T, 4>& parameters) {
    const T& tx = parameters(0);
    const T& ty = parameters(1);
    const T p = 1.0F / parameters(2);
    const T cosine2 = 1.0F / (1.0F + tx * tx + ty * ty);
    const T pz = p * sqrt(cosine2);
    const T energy = sqrt(p * p + parameters(3));
    const T minus = (parameters(3) + pz * pz * (tx * tx + ty * ty)) / (energy + pz);
    const T per_energy = 1.0F / energy;
    const Vec2<T> pz_per_slope = Vec2<T>{tx, ty} * (0.0F - pz * cosine2);
    const T pz_per_inverse_p = 0.0F - pz * p;
    const T none = 0.0F;
    momentum = {{tx * pz, ty * pz, pz, minus}};
    gradient = {{pz + tx * pz_per_slope.x, tx * pz_per_slope.y, tx * pz_per_inverse_p, none,  //
                 ty * pz_per_slope.x, pz + ty * pz_per_slope.y, ty * pz_per_inverse_p, none,  //
                 pz_per_slope.x, pz_per_slope.y, pz_per_inverse_p, none,                      //
                 none - pz_per_slope.x, none - pz_per_slope.y, p * (parameters(3) * per_energy - minus),
                 0.5F * per_energy}};
  }
};

template <class T>
FLES_INLINE Tuple<T, 4> kinematic_part(const TrackParameters<T>& parameters) {
  return {{parameters.slope.x, parameters.slope.y, parameters.inverse_p, parameters.mass2}};
}

/// The z of the parameters is exact, so the state's has no error.
template <class T>
FLES_INLINE ParticleState<T> state_of(const TrackParameters<T>& parameters) {
  const Kinematics<T> kinematics(kinematic_part(parameters));
  const auto gradient = Matrix<T, 7, 6>::of([&](int i, int j) {
    return i >= kMomentum && j >= kTx ? kinematics.gradient(i - kMomentum, j - kTx)
                                      : T(i == j && j < kTx ? 1.0F : 0.0F);
  });
  const Tuple<T, 4>& p = kinematics.momentum;
  return {{{{parameters.position.x, parameters.position.y, parameters.z, p(0), p(1), p(2), p(3)}},
           transformed(parameters.covariance, gradient)},
          parameters.charge,
          0.0F,
          0.0F,
          kFitted,
          0.0F};
}

/// A particle's track parameters at its own z, and their derivatives by its state.
template <class L>
struct ParametersAtState {
  using T = typename L::Real;
  TrackParameters<T> parameters;  ///< Without their covariance.
  Matrix<T, 6, 7> gradient;

  FLES_INLINE ParametersAtState(const VolumeView& volume, const ParticleState<T>& particle) {
    const Tuple<T, 7>& state = particle.estimate.state;
    const FourMomentum<T> p = particle.momentum();
    const T none = 0.0F;
    const T one = 1.0F;
    const T per_pz = 1.0F / p.z;
    const Vec2<T> position{state(0), state(1)};
    const Vec2<T> slope = Vec2<T>{p.x, p.y} * per_pz;
    const T inverse_p = 1.0F / sqrt(p.p2());
    parameters = {state(2), position, slope, inverse_p, p.mass2(), particle.charge, Symmetric<T, 6>::zero(),
                  none,     none,     none};

    // An error of the particle's z changes its position and slope on this plane.
    const Vec2<T> back = slope * T(-1.0F);
    const Vec2<T> unbent =
        bend(heading_of(slope), volume.field_at<L>(position, state(2))) * (none - particle.charge * inverse_p);
    const T fall = none - inverse_p * inverse_p * inverse_p;
    const Matrix<T, 1, 4> m = p.mass2_gradient();
    gradient = {{one,    none, back.x,   none,       none,       none,
                 none,  //
                 none,   one,  back.y,   none,       none,       none,
                 none,  //
                 none,   none, unbent.x, per_pz,     none,       back.x * per_pz,
                 none,  //
                 none,   none, unbent.y, none,       per_pz,     back.y * per_pz,
                 none,  //
                 none,   none, none,     fall * p.x, fall * p.y, fall * p.z,
                 none,  //
                 none,   none, none,     m(0, 0),    m(0, 1),    m(0, 2),
                 m(0, 3)}};
  }
};

template <class L, class T = typename L::Real>
FLES_INLINE TrackParameters<T> parameters_of(const VolumeView& volume, const ParticleState<T>& particle) {
  ParametersAtState<L> start(volume, particle);
  start.parameters.covariance = transformed(particle.estimate.covariance, start.gradient);
  return start.parameters;
}

}  // namespace fles
