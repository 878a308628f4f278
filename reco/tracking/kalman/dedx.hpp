#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "reco/data/species.hpp"
#include "reco/data/units.hpp"
#include "reco/math/lanes.hpp"

// A track's species from its energy loss in the strip sensors. Losses are in MeV/cm, as in a sensor of 320 um.
namespace fles {

/// What a fit knows of a track beyond the places and times of its hits.
template <class T>
struct alignas(kRecordAlignment<T>) FitHints {
  T dedx, samples;  ///< Both are zero without deposits.
  T hypothesis;     ///< The place among fit_hypotheses() that other detectors ask for, or kNone.
  T timed;          ///< 0 if the times of its hits are made up, otherwise 1.
};

/// The harmonic mean of a track's losses without the least and the largest, which Landau's tail, merged clusters and
/// wrong hits hardly move.
class DedxMean {
 public:
  /// `loss` is zero for a hit without a deposit.
  FLES_INLINE void add(float loss) {
    if (!(loss > 0)) return;
    const float inverse = 1 / loss;
    second_ = smaller(larger(inverse, least_), second_);
    least_ = smaller(inverse, least_);
    most_ = larger(inverse, most_);
    sum_ += inverse;
    ++count_;
  }

  /// Above `ceiling`, narrow clusters may be saturated, and the widest ones tell most.
  [[nodiscard]] FLES_INLINE FitHints<float> hints(bool timed, float ceiling) const {
    constexpr int kLeastSamples = 3;
    constexpr float kMeanOverSecond = 0.9F;
    const float is_timed = timed ? 1.0F : 0.0F;
    if (count_ < kLeastSamples) return {0, 0, kNone, is_timed};
    const auto samples = static_cast<float>(count_);
    const float mean = (samples - 2) / larger(sum_ - least_ - most_, (samples - 2) * least_);
    return {mean > ceiling ? larger(kMeanOverSecond / second_, mean) : mean, samples, kNone, is_timed};
  }

 private:
  // Of the inverse losses.
  float sum_ = 0, least_ = std::numeric_limits<float>::max(), second_ = least_, most_ = 0;
  int count_ = 0;
};

/// Of such a mean, relative to it.
template <class T>
FLES_INLINE T dedx_variance(const T& samples) {
  constexpr float kOneSample = 0.2F;
  constexpr float kCalibration = 0.07F;
  return square(kOneSample) / larger<T>(samples, 1.0F) + square(kCalibration);
}

/// What that mean is for a particle: Landau's most probable loss, which the density effect levels off.
template <class T>
FLES_INLINE T expected_dedx(const T& qp, float mass, float units) {
  constexpr float kXi = 0.1783F;  // K/2 * Z/A * density
  constexpr float kLogarithm = 12.38F;
  constexpr float kPlateauBetaGamma2 = 83;
  constexpr float kMeanOverMode = 1.13F;
  const T inverse_beta_gamma2 = square(qp * (mass / units));
  const T inverse_beta2 = 1.0F + inverse_beta_gamma2;
  const T rise = rough_log(square(units) * inverse_beta2 / (inverse_beta_gamma2 + 1 / kPlateauBetaGamma2));
  return (kMeanOverMode * kXi * square(units)) * ((kLogarithm + rise) * inverse_beta2 - 1.0F);
}

/// A particle that is far above the ceiling gives at least so many times that.
inline constexpr float kSaturatedStrips = 2;

struct FitHypothesis {
  std::uint16_t species;
  float mass, units;
  /// Twice the logarithm of how rare it is among positive and among negative tracks, at any beam energy.
  float rarity_if_positive, rarity_if_negative;
};

/// The first stands for all light particles.
FLES_INLINE constexpr std::array<FitHypothesis, 7> fit_hypotheses() {
  return {{{kElectron | kMuon | kPion, kPionMass, 1, 0, 0},
           {kProton, kProtonMass, 1, 0.5F, 12},
           {kKaon, kKaonMass, 1, 6, 7},
           {kDeuteron, kDeuteronMass, 1, 6, 22},
           {kHelium3, kHelium3Mass, 2, 8.5F, 26},
           {kHelium4, kHelium4Mass, 2, 9, 28},
           {kTriton, kTritonMass, 1, 8.5F, 28}}};
}

template <class T>
struct Identification {
  T mass, units;  ///< Of the most likely species.
  T species;      ///< The bits of those that are not ruled out.
};

/// `light_mass` is taken for light particles, and where nothing is known. Above `ceiling`, strips may be saturated.
/// It chooses `among` some species.
template <class T>
FLES_INLINE Identification<T> identify(const FitHints<T>& hints, const T& qp, float light_mass, float ceiling,
                                       std::uint16_t among = kUnidentified) {
  constexpr float kRuledOutChi2 = 20;
  constexpr float kMostChi2 = 100;
  constexpr float kSaturatedChi2 = 1;
  constexpr float kCertain = -1000;
  constexpr float kUsualBetaGamma = 0.7F;
  constexpr float kPerSlowness = 4;
  constexpr auto kAny = static_cast<float>(kUnidentified);
  Identification<T> best{light_mass, 1.0F, kAny};
  const auto measured = hints.samples > 0.0F;
  if (!any(measured || hints.hypothesis >= 0.0F)) return best;

  const T weight = 1.0F / dedx_variance(hints.samples);
  const auto chi2_for = [&](float mass, float units) {
    const T expected = expected_dedx(qp, mass, units);
    // The more it loses, the more strips it fills.
    const T least_visible = clamped<T>(0.5F * expected, ceiling, kSaturatedStrips * ceiling);
    const T visible = smaller<T>(expected, larger<T>(hints.dedx, least_visible));
    const T chi2 = square(hints.dedx - visible) / (hints.dedx * visible) * weight;
    return select(measured, select(visible < expected, chi2 + kSaturatedChi2, chi2), T(0.0F));
  };
  // At a track's least momentum, the light ones differ.
  const T electron_chi2 = chi2_for(0, 1);
  T allowed = 0.0F;
  T least = kMostChi2;
  constexpr auto kHypotheses = fit_hypotheses();
  FLES_UNROLL
  for (int i = 0; i < static_cast<int>(kHypotheses.size()); ++i) {
    const FitHypothesis one = kHypotheses[i];
    if ((one.species & among) == 0) continue;
    const T chi2 = i == 0 ? smaller(chi2_for(one.mass, 1), electron_chi2) : chi2_for(one.mass, one.units);
    // Phase space makes slow particles rare, which decides where saturation leaves several species.
    const T slowness = rough_log(larger<T>(abs(qp) * (kUsualBetaGamma * one.mass / one.units), 1.0F));
    const T rarity = select(qp < 0.0F, T(one.rarity_if_negative), T(one.rarity_if_positive)) + kPerSlowness * slowness;
    const T cost = select(hints.hypothesis == static_cast<float>(i), T(kCertain), chi2 + rarity);
    allowed = select(chi2 < kRuledOutChi2, allowed + static_cast<float>(one.species), allowed);
    assign_where(cost < least, best, {i == 0 ? light_mass : one.mass, one.units, kAny});
    least = smaller(cost, least);
  }
  best.species = select(measured && allowed > 0.0F, allowed, T(kAny));
  return best;
}

inline constexpr float kDeuteronHypothesis = 3;
static_assert(fit_hypotheses()[3].species == kDeuteron);

/// The slowest protons and deuterons both saturate the strips, but a deuteron scatters twice as much.
template <class T>
FLES_INLINE auto scatters_like_deuteron(const FitHints<T>& hints, const Identification<T>& fitted, const T& chi2_ndf,
                                        float ceiling) {
  constexpr float kMostOfProton = 2;
  constexpr float kMostOfDeuteron = 5;  // Beyond it, a hard scatter or a wrong hit is likelier.
  return fitted.mass == kProtonMass && hints.hypothesis < 0.0F && hints.dedx > kSaturatedStrips * ceiling &&
         chi2_ndf > kMostOfProton && chi2_ndf < kMostOfDeuteron;
}

}  // namespace fles
