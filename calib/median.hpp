#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace fles::calib {

/// Zero of no values.
[[nodiscard]] inline double median_of(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// The standard deviation of a Gaussian with the same median distance from the median.
[[nodiscard]] inline double spread_of(std::vector<double> values) {
  const double median = median_of(values);
  for (double& value : values) value = std::abs(value - median);
  return 1.4826 * median_of(std::move(values));
}

}  // namespace fles::calib
