#pragma once

#include <cmath>
#include <cstdint>

namespace fles::sim {

/// Random numbers that depend on the seed alone. The standard's distributions differ from one library to the next.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBU;
    return mixed ^ (mixed >> 31);
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  bool chance(double probability) { return uniform() < probability; }
  double exponential(double mean) { return -mean * std::log(1 - uniform()); }

  /// Marsaglia's polar method.
  double gaussian(double sigma) {
    while (true) {
      const double a = uniform(-1, 1);
      const double b = uniform(-1, 1);
      const double radius2 = a * a + b * b;
      if (radius2 > 0 && radius2 < 1) return sigma * a * std::sqrt(-2 * std::log(radius2) / radius2);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace fles::sim
