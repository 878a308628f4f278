#pragma once

#include "reco/data/units.hpp"
#include "reco/math/matrix.hpp"

namespace fles {

/// (q / (beta * p))^2, which scales a station's scattering variance. Masses here are for each unit of charge.
template <class T, class Mass>
FLES_INLINE T scattering_scale(const T& qp_squared, const Mass& mass) {
  return qp_squared * plus_product<T>(1.0F, mass * mass, qp_squared);
}

/// The covariance that scattering adds to the slopes; `variance` is that of the angle at normal incidence.
template <class T>
FLES_INLINE Sym2<T> slope_scattering(const Vec2<T>& slope, const T& path_factor, const T& variance) {
  return Sym2<T>{plus_product<T>(1.0F, slope.x, slope.x), slope.x * slope.y, plus_product<T>(1.0F, slope.y, slope.y)} *
         (variance * path_factor * path_factor * path_factor);
}

/// The share of its momentum that a particle loses to ionisation in one radiation length of silicon, for each
/// unit of charge.
template <class T, class Mass>
FLES_INLINE T momentum_loss(const T& qp, const Mass& mass) {
  constexpr float kBetheFactor = 1.67e-3F;    // K/2 * Z/A * X0; GeV.
  constexpr float kLogAtRest = 17.37F;        // 2 ln(2 m_e / I)
  constexpr float kPlateauBetaGamma = 13.0F;  // Where the density effect has all but ended the rise.
  const T inverse_beta_gamma2 = square(mass * qp);
  const T inverse_beta2 = 1.0F + inverse_beta_gamma2;
  const T slowness = rough_log(inverse_beta_gamma2 + 1 / square(kPlateauBetaGamma));
  // The density effect damps the rise of fast particles.
  const T logarithm = kLogAtRest - larger<T>(2.0F * slowness, 1.55F * slowness);
  const T energy = kBetheFactor * (logarithm * inverse_beta2 - 2.0F);
  return larger<T>(energy, 0.0F) * quick_sqrt(inverse_beta2) * abs(qp);
}

/// 1 / beta of the slowest particle that may have this (q/p)^2: a deuteron, unless that would hardly cross a station.
template <class T>
FLES_INLINE T most_inverse_beta(const T& qp_squared) {
  constexpr float kSlowest = 5;
  return smaller<T>(quick_sqrt(1.0F + square(kDeuteronMass) * qp_squared), kSlowest);
}

/// What a pass of the filter assumes of the particle; it changes too little to renew on each station.
template <class T>
struct Particle {
  T scattering;  ///< See scattering_scale().
  T loss;        ///< See momentum_loss().
  T pace;        ///< ns per cm of path.
  T pace_per_qp;
  T pace_variance;  ///< As its mass may be another.

  /// `scattering_qp2` stands in for (q/p)^2 in scattering, where q/p itself is poorly known or not at all.
  FLES_INLINE static Particle with(const T& qp, const T& scattering_qp2, const T& mass, const T& units = 1.0F) {
    constexpr float kSigmasToSlowest = 1.5F;
    const T inverse_beta = quick_sqrt(1.0F + square(mass * qp));
    const T lag = larger<T>(most_inverse_beta(scattering_qp2) - inverse_beta, inverse_beta - 1.0F);
    return {scattering_scale(scattering_qp2, mass), momentum_loss(qp, mass) * units, inverse_beta * (1 / kLightSpeed),
            mass * mass * (1 / kLightSpeed) * qp * one_over(inverse_beta),
            square(lag * (1 / (kSigmasToSlowest * kLightSpeed)))};
  }
};

}  // namespace fles
