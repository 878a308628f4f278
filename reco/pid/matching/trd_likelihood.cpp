#include "reco/pid/matching/trd_likelihood.hpp"

#include <algorithm>
#include <numeric>

#include "reco/data/units.hpp"
#include "reco/math/roots.hpp"

namespace fles::downstream {
namespace {

constexpr float kWidth = 0.2F;  // Landau's scale over the peak, for a minimum-ionising particle.
constexpr float kPlateau = 1.55F;
constexpr int kBinsPerWidth = 8;
constexpr int kBins = 128 * kBinsPerWidth;

/// exp(-value) by squaring, which all machines round alike.
double decayed(double value) {
  constexpr int kSquarings = 20;
  double result = 1 / (1 + value / (1 << kSquarings));
  for (int i = 0; i < kSquarings; ++i) result *= result;
  return result;
}

/// The distribution of the sum of independent transfers of energy, by Panjer's recursion. Collisions with the spectrum
/// 1/E^2 alone give Landau's. The photons' energies follow a gamma distribution of order 3.
std::vector<float> spectrum(double photons, double photon_bins) {
  std::vector<double> transfers(kBins);  // The mean number of each size.
  for (int k = 1; k < kBins; ++k) {
    const double scaled = 3 * k / photon_bins;
    transfers[k] = kBinsPerWidth / (k * k - 0.25) + photons * square(scaled) * decayed(scaled) * 1.5 / photon_bins;
  }
  std::vector<double> chances(kBins);
  chances[0] = decayed(std::accumulate(transfers.begin(), transfers.end(), 0.0));
  for (int n = 1; n < kBins; ++n) {
    for (int k = 1; k <= n; ++k) chances[n] += k * transfers[k] * chances[n - k];
    chances[n] /= n;
  }
  return {chances.begin(), chances.end()};
}

}  // namespace

TrdLikelihood::Passage TrdLikelihood::Passage::of(float momentum, float path) {
  constexpr float kLogAtRest = 10;
  constexpr float kAtMinimum = 12.52F;
  constexpr float kSaturation = 180;         // The beta gamma at which the density effect ends the rise.
  constexpr float kRadiationOnset = 0.511F;  // GeV: an electron with a gamma of 1000.
  const float beta_gamma2 = square(momentum / kPionMass);
  const float inverse_beta2 = 1 + 1 / beta_gamma2;
  const float logarithm = kLogAtRest + 2 * rough_log(sqrt(beta_gamma2 / (1 + beta_gamma2 / square(kSaturation))));
  return {path, (logarithm * inverse_beta2 - 1) / kAtMinimum, kWidth * inverse_beta2,
          1 / (1 + square(kRadiationOnset / momentum))};
}

TrdLikelihood::TrdLikelihood(const TrdSignal& signal) : mip_kev_(static_cast<float>(signal.mip_kev)) {
  const double photon_bins = signal.radiation_photon_kev / (kWidth * signal.mip_kev) * kBinsPerWidth;
  for (int yield = 0; yield <= kYields; ++yield)
    spectra_[yield] = spectrum(signal.radiation_photons * yield / kYields, photon_bins);
  peak_bin_ = static_cast<float>(std::ranges::max_element(spectra_[0]) - spectra_[0].begin());
}

float TrdLikelihood::ratio(const Passage& passage, float deposit) const {
  const float mips = deposit / (mip_kev_ * passage.path);
  const float pion = density(0, (mips - passage.pion_peak) / passage.pion_width) / passage.pion_width;
  const float widths = (mips - kPlateau) / kWidth;
  const int yield = smaller(static_cast<int>(passage.radiation * kYields), kYields - 1);
  const float rest = passage.radiation * kYields - static_cast<float>(yield);
  return ((1 - rest) * density(yield, widths) + rest * density(yield + 1, widths)) / (kWidth * pion);
}

float TrdLikelihood::density(int yield, float widths) const {
  constexpr float kOutliers = 1e-5F;  // One wrong hit must not overrule all others.
  const float place = clamped(peak_bin_ + widths * kBinsPerWidth, 0.0F, kBins - 1.001F);
  const auto bin = static_cast<int>(place);
  const float* const values = &spectra_[yield][bin];
  return values[0] + (values[1] - values[0]) * (place - static_cast<float>(bin)) + kOutliers;
}

}  // namespace fles::downstream
