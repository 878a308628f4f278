#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "reco/data/species.hpp"
#include "reco/data/units.hpp"
#include "reco/math/lanes.hpp"
#include "reco/tracking/kalman/material.hpp"

// A track's species from its energy loss in the strip sensors. Losses are in MeV/cm, as in a sensor of 320 um.
namespace fles {

/// What a fit knows of a track beyond the places and times of its hits.
template <class T>
struct alignas(kRecordAlignment<T>) FitHints {
  T dedx, samples;  ///< Both are zero without deposits.
  T hypothesis;     ///< The place among fit_hypotheses() that other detectors ask for, or kNone.
  T timed;          ///< 0 if the times of its hits are made up, otherwise 1.
};

/// A hit's deposit, as if the particle had crossed at a right angle.
struct LossSample {
  float loss;        ///< Zero for a hit without a deposit.
  float full_strip;  ///< What a strip of its station gives when its ADC is saturated.
};

/// The harmonic mean of a track's losses without the least and the largest, which Landau's tail, merged clusters and
/// wrong hits hardly move. The more a particle loses, the more of its clusters are saturated on every strip, so those
/// count several times. The factors here are fitted to simulated kaons, protons and nuclei with beta * gamma from 0.25.
class DedxMean {
 public:
  /// All samples pass through here first.
  FLES_INLINE void preview(float loss) {
    times_largest_ = loss > largest_ ? 1 : times_largest_ + (loss == largest_ ? 1 : 0);
    largest_ = larger(loss, largest_);
  }

  /// `path` is the length of the crossing over the sensor's thickness.
  FLES_INLINE void add(const LossSample& sample, float path) {
    const float factor = saturation_factor(sample);
    saturated_ = saturated_ || factor > 1;
    const float inverse = path / (sample.loss * factor);
    least_ = smaller(inverse, least_);
    most_ = larger(inverse, most_);
    sum_ += inverse;
    ++count_;
  }

  /// Above `ceiling`, strips may be saturated.
  [[nodiscard]] FLES_INLINE FitHints<float> hints(bool timed, float ceiling) const {
    constexpr int kLeastSamples = 3;
    constexpr float kKnee = 3.3F;  // Beyond so many ceilings, the mean grows only with the root of the loss.
    const float is_timed = timed ? 1.0F : 0.0F;
    if (count_ < kLeastSamples) return {0, 0, kNone, is_timed};
    const auto samples = static_cast<float>(count_);
    const float mean = (samples - 2) / larger(sum_ - least_ - most_, (samples - 2) * least_);
    return {saturated_ ? mean * larger(mean / (kKnee * ceiling), 1.0F) : mean, samples, kNone, is_timed};
  }

 private:
  [[nodiscard]] FLES_INLINE float saturation_factor(const LossSample& sample) const {
    constexpr float kRounding = 1e-3F;  // In strips, and far below one count.
    constexpr float kOneFullStrip = 2.8F;
    constexpr float kMoreFullStrips = 4;
    constexpr float kClipped = 1.45F;
    const float strips = sample.loss / sample.full_strip;
    if (!(strips > 1 - kRounding)) return 1;
    const float whole = std::round(strips);
    if (abs(strips - whole) < kRounding) return whole > 1 ? kMoreFullStrips : kOneFullStrip;
    // Hits from elsewhere may be clipped at any value, which shows by coming again.
    return sample.loss == largest_ && times_largest_ > 1 ? kClipped : 1;
  }

  float largest_ = 0;
  int times_largest_ = 0;
  // Of the inverse losses.
  float sum_ = 0, least_ = std::numeric_limits<float>::max(), most_ = 0;
  int count_ = 0;
  bool saturated_ = false;
};

/// Of such a mean, relative to it, for a particle that loses `dedx`.
template <class T>
FLES_INLINE T dedx_variance(const T& samples, const T& dedx, float ceiling) {
  constexpr float kOneSample = 0.2F;
  constexpr float kCalibration = 0.07F;
  constexpr float kSaturated = 0.4F;
  constexpr float kOnset = 1.3F, kComplete = 5;  // Of the saturation, in ceilings.
  const T saturation = clamped<T>((dedx * one_over(ceiling) - kOnset) * (1 / (kComplete - kOnset)), 0.0F, 1.0F);
  return square(kOneSample) * one_over(larger<T>(samples, 1.0F)) + square(kCalibration) +
         square(kSaturated * saturation);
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
  const T rise = rough_log(square(units) * inverse_beta2 * one_over(inverse_beta_gamma2 + 1 / kPlateauBetaGamma2));
  return (kMeanOverMode * kXi * square(units)) * ((kLogarithm + rise) * inverse_beta2 - 1.0F);
}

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
           {kTriton, kTritonMass, 1, 10.5F, 28}}};
}

template <class T>
struct Identification {
  T mass, units;  ///< Of the most likely species.
  T species;      ///< The bits of those that are not ruled out.
};

/// If every hypothesis costs more, the deposits tell nothing.
inline constexpr float kMostSpeciesCost = 100;

/// Calls `visit(place, hypothesis, chi2, cost)` for each of fit_hypotheses() that is `among` some species. The cost is
/// -2 ln of its probability, up to a constant.
template <class T, class Visit>
FLES_INLINE void weigh_species(const FitHints<T>& hints, const T& qp, float ceiling, std::uint16_t among,
                               const Visit& visit) {
  // Above so many ceilings, a mean may be too low through saturation that went unnoticed. That rules nothing out.
  constexpr float kLowerBoundFrom = 2;
  constexpr float kLowerBoundChi2 = 12;
  constexpr float kUsualBetaGamma = 0.7F;
  const auto measured = hints.samples > 0.0F;
  const T least_variance = dedx_variance<T>(hints.samples, 0.0F, ceiling);
  const auto chi2_for = [&](const T& expected, const T& variance) {
    const T chi2 = square(hints.dedx - expected) * one_over(hints.dedx * expected * variance);
    const auto is_bound = hints.dedx > kLowerBoundFrom * ceiling && hints.dedx < expected;
    return select(measured, select(is_bound, smaller<T>(chi2, kLowerBoundChi2), chi2), T(0.0F));
  };
  constexpr auto kHypotheses = fit_hypotheses();
  FLES_UNROLL
  for (int i = 0; i < static_cast<int>(kHypotheses.size()); ++i) {
    const FitHypothesis one = kHypotheses[i];
    if ((one.species & among) == 0) continue;
    const T expected = expected_dedx(qp, one.mass, one.units);
    const T variance = dedx_variance(hints.samples, expected, ceiling);
    T chi2 = chi2_for(expected, variance);
    // At a track's least momentum, the light ones differ.
    if (i == 0) chi2 = smaller(chi2, chi2_for(expected_dedx(qp, 0, 1), least_variance));
    // Phase space makes slow particles rare, which decides where saturation leaves several species.
    const T slowness = larger<T>(abs(qp) * (kUsualBetaGamma * one.mass / one.units), 1.0F);
    const T rarity = select(qp < 0.0F, T(one.rarity_if_negative), T(one.rarity_if_positive));
    visit(i, one, chi2, chi2 + rarity + rough_log(square(square(slowness)) * variance * one_over(least_variance)));
  }
}

/// `light_mass` is taken for light particles, and where nothing is known. Above `ceiling`, strips may be saturated.
/// It chooses `among` some species.
template <class T>
FLES_INLINE Identification<T> identify(const FitHints<T>& hints, const T& qp, float light_mass, float ceiling,
                                       std::uint16_t among = kUnidentified) {
  constexpr float kRuledOutChi2 = 20;
  constexpr float kCertain = -1000;
  constexpr auto kAny = static_cast<float>(kUnidentified);
  Identification<T> best{light_mass, 1.0F, kAny};
  const auto measured = hints.samples > 0.0F;
  if (!any(measured || hints.hypothesis >= 0.0F)) return best;

  T allowed = 0.0F;
  T least = kMostSpeciesCost;
  weigh_species(hints, qp, ceiling, among, [&](int i, const FitHypothesis& one, const T& chi2, const T& own_cost) {
    const T cost = select(hints.hypothesis == static_cast<float>(i), T(kCertain), own_cost);
    allowed = select(chi2 < kRuledOutChi2, allowed + static_cast<float>(one.species), allowed);
    assign_where(cost < least, best, {i == 0 ? light_mass : one.mass, one.units, kAny});
    least = smaller(cost, least);
  });
  best.species = select(measured && allowed > 0.0F, allowed, T(kAny));
  return best;
}

/// What a pass of the fit has shown of a track's scattering.
template <class T>
struct ScatteringSeen {
  T assumed;  ///< Its scattering_scale().
  T chi2, ndf;
};

template <class T>
struct SpeciesChoice {
  T hypothesis;  ///< As in FitHints.
  T mass;
};

/// Saturation leaves several species, but the slower ones among them scatter more. This chooses again with that, in
/// the lanes where it tells something, and gives kNone in the others.
template <class T>
FLES_INLINE SpeciesChoice<T> identify_with_scattering(const FitHints<T>& hints, const T& qp,
                                                      const ScatteringSeen<T>& seen, float light_mass, float ceiling) {
  constexpr float kLeastCeilings = 1.5F;
  constexpr float kMostChi2PerNdf = 5;      // Beyond it, a hard scatter or a wrong hit is likelier.
  constexpr float kUsualChi2PerNdf = 0.9F;  // The fit's angles are a little wide, for the sake of the tails.
  constexpr float kScatteredShare = 0.6F;   // Of the degrees of freedom. The others are times.
  constexpr float kTrust = 0.8F;
  SpeciesChoice<T> best{static_cast<float>(kNone), light_mass};
  const auto tells =
      hints.hypothesis < 0.0F && hints.dedx > kLeastCeilings * ceiling && seen.chi2 < kMostChi2PerNdf * seen.ndf;
  if (!any(tells)) return best;

  const T chi2 = seen.chi2 * (1 / kUsualChi2PerNdf);
  T least = kMostSpeciesCost;
  weigh_species(
      hints, qp, ceiling, kUnidentified, [&](int i, const FitHypothesis& one, const T& /*chi2*/, const T& of_deposits) {
        const float mass = i == 0 ? light_mass : one.mass;
        // How much larger the chi2 of that pass would be for this species.
        const T ratio =
            (1 - kScatteredShare) + kScatteredShare * scattering_scale(square(qp), mass / one.units) / seen.assumed;
        const T cost = of_deposits + kTrust * (chi2 / ratio - chi2 + seen.ndf * rough_log(ratio));
        const auto better = tells && cost < least;
        best = {select(better, T(static_cast<float>(i)), best.hypothesis), select(better, T(mass), best.mass)};
        least = smaller(cost, least);
      });
  return best;
}

}  // namespace fles
