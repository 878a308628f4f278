#include "calib/v0s.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "reco/data/units.hpp"
#include "sim/random.hpp"

namespace fles::calib {
namespace {

constexpr double kQpError = 0.005, kMassError = 0.005;

/// Two pions of that mass, as a tracker with a bow measures them.
V0 pair_of(double mass, double bow, sim::Random& random) {
  const double p = random.uniform(3, 8), cosine = random.uniform(-0.8, 0.8);
  const double at_rest = std::sqrt(square(mass / 2) - square<double>(kPionMass));
  const double across = at_rest * std::sqrt(1 - square(cosine));
  const double first = p / 2 + std::hypot(p, mass) / mass * at_rest * cosine, second = p - first;
  const Daughters daughters(across / first, 0, bow + 1 / std::hypot(first, across), -across / second, 0,
                            bow - 1 / std::hypot(second, across));
  return {v0_species_of(310), daughters, kMassError, kQpError, {}};
}

void add_false_pairs(int count, sim::Random& random, std::vector<V0>& candidates) {
  for (int i = 0; i < count; ++i) candidates.push_back(pair_of(random.uniform(0.4, 0.6), 0, random));
}

bool is_likely(double probability) { return probability > 0.5; }

TEST(V0s, FalsePairsAloneSeldomPassForDecays) {
  sim::Random random(1);
  int fooled = 0;
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<V0> candidates;
    add_false_pairs(5 + trial, random, candidates);
    fooled += std::ranges::any_of(probabilities_of(candidates), is_likely) ? 1 : 0;
  }
  EXPECT_LE(fooled, 5);
  EXPECT_TRUE(probabilities_of({}).empty());
}

TEST(V0s, RealDecaysAreToldFromFalsePairsWhateverTheBow) {
  constexpr int kReal = 40, kFalse = 40;
  sim::Random random(2);
  for (const double bow : {-0.08, -0.03, 0.0, 0.01, 0.06}) {
    std::vector<V0> candidates;
    for (int i = 0; i < kReal; ++i) candidates.push_back(pair_of(0.4976 + random.gaussian(kMassError), bow, random));
    add_false_pairs(kFalse, random, candidates);
    const std::vector<double> probabilities = probabilities_of(candidates);
    EXPECT_GE(std::count_if(probabilities.begin(), probabilities.begin() + kReal, is_likely), 35) << bow;
    EXPECT_LE(std::count_if(probabilities.begin() + kReal, probabilities.end(), is_likely), 10) << bow;
  }
}

}  // namespace
}  // namespace fles::calib
