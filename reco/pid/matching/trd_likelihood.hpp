#pragma once

#include <array>
#include <vector>

#include "reco/detector/downstream.hpp"

namespace fles::downstream {

/// What a TRD layer's deposit says about a particle. Ionisation follows Landau's distribution, around a peak that rises
/// with the speed as it does in xenon. An electron adds a Poisson number of transition-radiation photons.
class TrdLikelihood {
 public:
  /// What does not change from layer to layer.
  struct Passage {
    float path;                   ///< For each unit of z.
    float pion_peak, pion_width;  ///< In most probable deposits of a minimum-ionising particle.
    float radiation;              ///< The share of its full yield that an electron has.

    [[nodiscard]] static Passage of(float momentum, float path);
  };

  explicit TrdLikelihood(const TrdSignal& signal);

  /// L(e) / L(pi) for a deposit in keV.
  [[nodiscard]] float ratio(const Passage& passage, float deposit) const;

 private:
  static constexpr int kYields = 4;

  /// At so many widths above the peak of ionisation.
  [[nodiscard]] float density(int yield, float widths) const;

  float mip_kev_;
  std::array<std::vector<float>, kYields + 1> spectra_;  ///< From no radiation to the full yield.
  float peak_bin_;
};

}  // namespace fles::downstream
