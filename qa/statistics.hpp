#pragma once

#include <cstddef>
#include <limits>

#include "qa/list.hpp"

namespace fles::qa {

inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

/// A value with its 68% confidence interval. What the sample cannot tell is NaN.
struct Estimate {
  double value = kUnknown;
  double low = kUnknown;
  double high = kUnknown;
};

/// The share of trials that succeed, with Wilson's interval.
[[nodiscard]] Estimate binomial(std::size_t successes, std::size_t trials);

/// The chance of success that is excluded with 95% confidence if no trial succeeds.
[[nodiscard]] double upper_limit(std::size_t trials);

/// The chance of a larger chi2.
[[nodiscard]] double chi2_probability(double chi2, int ndf);

/// A share of things that come in groups, like the hits of tracks. Only the groups are independent.
class GroupedShare {
 public:
  void add(std::size_t part, std::size_t whole);

  [[nodiscard]] std::size_t part() const { return part_; }
  [[nodiscard]] std::size_t whole() const { return whole_; }
  [[nodiscard]] Estimate estimate() const;

 private:
  std::size_t part_ = 0;
  std::size_t whole_ = 0;
  double part_part_ = 0;
  double part_whole_ = 0;
  double whole_whole_ = 0;
};

/// With the error that their scatter gives.
[[nodiscard]] Estimate mean_of(const List<double>& values);

struct Peak {
  Estimate position, sigma;
};

/// The Gaussian that fits the values from 1.5 sigma below its mean to 2.5 sigma above it, so that a tail towards low
/// values hardly moves it. It takes ten values. The intervals come from resampling.
[[nodiscard]] Peak peak_of(const List<double>& values);

/// A Gaussian on a straight background between `least` and `most`. It is unknown unless it stands out.
[[nodiscard]] Peak peak_on_background(List<double> values, double least, double most);

/// Figures of a distribution that its tails do not move. Their intervals follow from the order of the values alone.
class Sample {
 public:
  explicit Sample(List<double> values);

  [[nodiscard]] std::size_t size() const { return sorted_.size(); }
  /// Linear between neighbouring values.
  [[nodiscard]] Estimate quantile(double share) const;
  [[nodiscard]] Estimate median() const { return quantile(0.5); }
  /// Half the span of the central 68%, which for a Gaussian is its sigma. It takes five values.
  [[nodiscard]] Estimate width() const;
  /// The distance from zero that 68% stay within.
  [[nodiscard]] Estimate reach() const;

 private:
  [[nodiscard]] double at(double share) const;
  [[nodiscard]] double error_of(double share) const;

  List<double> sorted_;
};

}  // namespace fles::qa
