#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace fles::test {

/// Values of one quantity.
class Sample {
 public:
  void add(double value) { values_.insert(std::ranges::upper_bound(values_, value), value); }

  [[nodiscard]] double size() const { return static_cast<double>(values_.size()); }
  [[nodiscard]] double mean() const { return std::reduce(values_.begin(), values_.end()) / size(); }
  [[nodiscard]] double quantile(double share) const { return values_.at(static_cast<std::size_t>(share * size())); }
  /// Half the span of the central 68%.
  [[nodiscard]] double width() const { return (quantile(0.8413) - quantile(0.1587)) / 2; }

 private:
  std::vector<double> values_;
};

using Samples = std::map<std::string, Sample>;

/// Errors in units of the claimed ones must be centred, about one wide, and without heavy tails.
inline void expect_unit_pulls(const Samples& pulls, double most_bias = 0.2) {
  EXPECT_FALSE(pulls.empty());
  for (const auto& [name, sample] : pulls) {
    EXPECT_NEAR(sample.quantile(0.5), 0, most_bias) << name;
    EXPECT_NEAR(sample.width(), 1, 0.2) << name;
    EXPECT_LT(std::max(-sample.quantile(0.01), sample.quantile(0.99)), 4) << name;
  }
}

}  // namespace fles::test
