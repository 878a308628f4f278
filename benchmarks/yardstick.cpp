#include "benchmarks/yardstick.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

namespace fles::bench {

void run_yardstick() {
  constexpr int kRounds = 30;
  constexpr int kValues = 20'000;
  constexpr int kNeighbours = 24;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<float> values(kValues);
  double sum = 0;
  for (int round = 0; round < kRounds; ++round) {
    for (float& value : values) value = static_cast<float>(random() >> 8U) / (1 << 24);
    std::sort(values.begin(), values.end());
    for (const float value : values) {
      const float scrambled = std::sqrt(1 + value * value) * 37;
      auto other = std::lower_bound(values.begin(), values.end(), scrambled - std::floor(scrambled));
      for (int n = 0; n < kNeighbours && other != values.end(); ++n, ++other)
        sum += (*other - value) * (*other - value) / (1 + *other);
    }
  }
  asm volatile("" : : "g"(sum));  // Or the work would be optimised away.
}

}  // namespace fles::bench
