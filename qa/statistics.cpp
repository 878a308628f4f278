#include "qa/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <random>
#include <utility>

namespace fles::qa {
namespace {

/// The mean and the standard deviation.
std::pair<double, double> moments_of(const List<double>& values) {
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  for (const double value : values) mean += value / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / (count - 1))};
}

/// Moves the window until the values in it have the moments that its Gaussian has there.
std::pair<double, double> fit_core(const List<double>& values) {
  constexpr double kBelow = 1.5, kAbove = 2.5;
  constexpr double kMeanWithin = 0.12081, kSigmaWithin = 0.85355;  // Of a unit Gaussian.
  constexpr int kRounds = 30;
  const Sample all(values);
  double mean = all.median().value;
  double sigma = all.width().value;
  for (int round = 0; round < kRounds; ++round) {
    List<double> core = values;
    std::erase_if(core, [&](double value) { return value < mean - kBelow * sigma || value > mean + kAbove * sigma; });
    if (core.size() < 2) break;
    const auto [core_mean, core_sigma] = moments_of(core);
    sigma = core_sigma / kSigmaWithin;
    mean = core_mean - kMeanWithin * sigma;
  }
  return {mean, sigma};
}

}  // namespace

Estimate binomial(std::size_t successes, std::size_t trials) {
  if (trials == 0) return {};
  const auto k = static_cast<double>(successes);
  const auto n = static_cast<double>(trials);
  const double spread = std::sqrt(k * (n - k) / n + 0.25);
  return {k / n, (k + 0.5 - spread) / (n + 1), (k + 0.5 + spread) / (n + 1)};
}

double upper_limit(std::size_t trials) {
  constexpr double kRisk = 0.05;
  return trials == 0 ? kUnknown : boost::math::binomial::find_upper_bound_on_p(static_cast<double>(trials), 0, kRisk);
}

double chi2_probability(double chi2, int ndf) {
  if (ndf <= 0 || !(chi2 >= 0)) return kUnknown;
  return std::isinf(chi2) ? 0 : boost::math::gamma_q(ndf / 2.0, chi2 / 2);
}

void GroupedShare::add(std::size_t part, std::size_t whole) {
  part_ += part;
  whole_ += whole;
  part_part_ += static_cast<double>(part * part);
  part_whole_ += static_cast<double>(part * whole);
  whole_whole_ += static_cast<double>(whole * whole);
}

Estimate GroupedShare::estimate() const {
  if (whole_ == 0) return {};
  Estimate share = binomial(part_, whole_);
  const double r = share.value;
  const double scatter = std::max(part_part_ - 2 * r * part_whole_ + r * r * whole_whole_, 0.0);
  const double error = std::sqrt(scatter) / static_cast<double>(whole_);
  // A few groups may agree by chance, so the interval is never narrower than that of independent trials.
  return {r, std::clamp(r - error, 0.0, share.low), std::clamp(r + error, std::min(share.high, 1.0), 1.0)};
}

Estimate mean_of(const List<double>& values) {
  if (values.empty()) return {};
  const auto [mean, sigma] = moments_of(values);
  const double error = sigma / std::sqrt(static_cast<double>(values.size()));
  return {mean, mean - error, mean + error};
}

Peak peak_of(const List<double>& values) {
  constexpr std::size_t kFewest = 10;
  constexpr int kSamples = 100;
  if (values.size() < kFewest) return {};
  std::mt19937_64 random(values.size());
  List<double> means, sigmas, drawn(values.size());
  for (int sample = 0; sample < kSamples; ++sample) {
    for (double& value : drawn) value = values[random() % values.size()];
    const auto [mean, sigma] = fit_core(drawn);
    means.push_back(mean);
    sigmas.push_back(sigma);
  }
  const auto around = [](double value, const List<double>& others) {
    const double error = Sample(others).width().value;
    return Estimate{value, value - error, value + error};
  };
  const auto [mean, sigma] = fit_core(values);
  return {around(mean, means), around(sigma, sigmas)};
}

Peak peak_on_background(List<double> values, double least, double most) {
  constexpr std::size_t kFewest = 10;
  constexpr int kRounds = 200;
  constexpr double kLeastSignificance = 5;
  if (values.size() < kFewest) return {};
  std::ranges::sort(values);
  const std::size_t densest = std::max(kFewest - 1, values.size() / 20);
  const double range = most - least, narrowest = 1e-3 * range;
  double mean = 0, sigma = range;
  for (std::size_t i = densest; i < values.size(); ++i) {
    if (const double span = std::max(values[i] - values[i - densest], narrowest); span < sigma)
      std::tie(mean, sigma) = std::pair(values[i - densest / 2], span);
  }

  // Expectation and maximisation for the counts of the Gaussian, and of a rising and a falling background.
  std::array<double, 3> counts{1, 1, 1};
  for (int round = 0; round < kRounds; ++round) {
    std::array<double, 3> sums{};
    double first = 0, second = 0;
    for (const double value : values) {
      const double distance = value - mean, along = std::clamp((value - least) / range, 1e-3, 1 - 1e-3);
      const std::array densities{counts[0] * boost::math::pdf(boost::math::normal(0, sigma), distance),
                                 counts[1] * 2 * along / range, counts[2] * 2 * (1 - along) / range};
      const double density = densities[0] + densities[1] + densities[2];
      if (!(density > 0)) continue;
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += densities[k] / density;
      first += densities[0] / density * distance;
      second += densities[0] / density * distance * distance;
    }
    counts = sums;
    if (counts[0] < 1) return {};
    const double step = first / counts[0];
    mean += step;
    sigma = std::sqrt(std::max(second / counts[0] - step * step, narrowest * narrowest));
  }
  const double along = std::clamp((mean - least) / range, 0.0, 1.0);
  const double background = 2 * std::lerp(counts[2], counts[1], along) * 4 * sigma / range;
  if (counts[0] < kLeastSignificance * std::sqrt(background + 1) || sigma > range / 6) return {};
  const double error = sigma * std::sqrt(counts[0] + background) / counts[0];
  return {{mean, mean - error, mean + error}, {sigma, sigma - error, sigma + error}};
}

Sample::Sample(List<double> values) : sorted_(std::move(values)) {
  std::erase_if(sorted_, [](double value) { return std::isnan(value); });
  std::ranges::sort(sorted_);
}

double Sample::at(double share) const {
  const double place = std::clamp(share, 0.0, 1.0) * static_cast<double>(size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted_[below], sorted_[std::min(below + 1, size() - 1)], place - static_cast<double>(below));
}

double Sample::error_of(double share) const { return std::sqrt(share * (1 - share) / static_cast<double>(size())); }

Estimate Sample::quantile(double share) const {
  if (size() == 0) return {};
  if (size() == 1) return {.value = sorted_.front()};
  return {at(share), at(share - error_of(share)), at(share + error_of(share))};
}

Estimate Sample::width() const {
  constexpr double kCentral = 1 - 2 * 0.1587;
  constexpr std::size_t kFewest = 5;
  if (size() < kFewest) return {};
  const auto half_span = [&](double share) { return (at((1 + share) / 2) - at((1 - share) / 2)) / 2; };
  return {half_span(kCentral), half_span(kCentral - error_of(kCentral)), half_span(kCentral + error_of(kCentral))};
}

Estimate Sample::reach() const {
  constexpr double kWithin = 0.6827;
  List<double> distances = sorted_;
  for (double& distance : distances) distance = std::abs(distance);
  return Sample(std::move(distances)).quantile(kWithin);
}

}  // namespace fles::qa
