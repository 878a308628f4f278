#pragma once

#include "sim/physics/species.hpp"
#include "sim/random.hpp"
#include "sim/vector.hpp"

// Particles in thin sheets. Nothing here is shared with the Kalman filter, which takes Highland's width and Bethe's
// mean.
namespace fles::sim {

struct Element {
  double protons, nucleons;
  double density;             ///< g / cm^3.
  double radiation_length;    ///< g / cm^2.
  double interaction_length;  ///< g / cm^2.
  double excitation, plasma_energy;
};

inline constexpr Element kSilicon{14, 28.0855, 2.329, 21.82, 108.4, 173e-9, 31.05e-9};
inline constexpr Element kGold{79, 196.967, 19.32, 6.46, 196.3, 790e-9, 80.22e-9};
inline constexpr Element kDryAir{7.3, 14.62, 1.205e-3, 36.62, 90.1, 85.7e-9, 0.71e-9};

/// Electrons that are knocked out with more energy than this are followed as particles.
inline constexpr double kDeltaThreshold = 1e-3;

/// The material on one passage.
struct Sheet {
  const Element* element;
  double grams;  ///< Per cm^2, along the path.

  [[nodiscard]] double radiation_lengths() const { return grams / element->radiation_length; }
};

/// Landau's xi: the energy above which one collision with an electron is expected.
[[nodiscard]] double landau_width(const Sheet& sheet, const Species& species, double momentum);
/// The most kinetic energy that one electron can get.
[[nodiscard]] double largest_knock_on(const Species& species, double momentum);

/// Landau's distribution of the energy that a charged particle leaves in a sheet.
struct Straggling {
  double most_probable;
  double width;  ///< Landau's xi.

  Straggling(const Sheet& sheet, const Species& species, double momentum);
  /// The loss in one of `parts` equal parts of the sheet, without delta electrons above kDeltaThreshold.
  [[nodiscard]] double draw(Random& random, int parts = 1) const;
};

/// The momentum after many soft scatterings, as a Gaussian, and a few hard ones, each by Rutherford's law. Together
/// they have Moliere's distribution.
[[nodiscard]] Vector scatter(const Sheet& sheet, const Species& species, const Vector& momentum, Random& random);

/// The momenta of the electrons that are knocked out with more than kDeltaThreshold.
[[nodiscard]] std::vector<Vector> knock_on(const Sheet& sheet, const Species& species, const Vector& momentum,
                                           Random& random);

/// The share of an electron's energy that each of its photons takes, one after the other.
[[nodiscard]] std::vector<double> radiate(const Sheet& sheet, Random& random);

[[nodiscard]] double conversion_chance(const Sheet& sheet, double photon_energy);
[[nodiscard]] double interaction_chance(const Sheet& sheet);

}  // namespace fles::sim
