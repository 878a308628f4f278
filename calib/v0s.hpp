#pragma once

#include <optional>
#include <span>

#include "calib/record.hpp"
#include "calib/trajectory.hpp"
#include "reco/menu.hpp"

// A bow of the tracker adds the same q/p to every track, and leaves no residual. Only the masses of K0S and Lambda
// show it.
namespace fles::calib {

/// The slopes and q/p of the positive daughter, and then those of the negative pion.
using Daughters = Eigen::Matrix<double, 6, 1>;

struct V0Species {
  std::int32_t pdg;
  double mass, positive_mass;
  float least_mass, most_mass;  ///< Of the candidates. That is far wider than the peak, which a bow moves.
  float least_qt, most_qt;
  double model_error;  ///< Of the mass, for what the linear model and the energy loss get wrong.

  [[nodiscard]] double mass_of(const Daughters& daughters) const;
};

/// Null for any other particle.
[[nodiscard]] const V0Species* v0_species_of(std::int32_t pdg);

/// Finds the candidates.
[[nodiscard]] Menu menu_of_v0s();

/// A candidate, fitted to its vertex.
struct V0 {
  const V0Species* species;
  Daughters daughters;
  double mass_error, qp_error;
  Record record;  ///< With the constraint of its mass.
};

/// `record` is that of the two `tracks` with a common vertex. Returns nothing if that adds over `most_chi2` to theirs.
[[nodiscard]] std::optional<V0> fit_v0(const V0Species& species, std::span<const Trajectory* const> tracks,
                                       Record record, double most_chi2);

/// For each candidate, the probability that it is a real decay. The bow and each species' purity are taken as unknown:
/// a false pair that was chosen for its mass in the present geometry would confirm that geometry, however wrong.
[[nodiscard]] std::vector<double> probabilities_of(std::span<const V0> candidates);

}  // namespace fles::calib
