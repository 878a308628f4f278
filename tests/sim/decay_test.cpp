#include "sim/decay.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "sim/kinds.hpp"
#include "sim/telescope.hpp"
#include "sim/transport.hpp"

namespace fles::sim {
namespace {

double distance(const Vector& a, const Vector& b) { return length(sum(a, scaled(b, -1))); }

TEST(Decay, ConservesEnergyAndMomentum) {
  const Vector mother{0.3, -1, 6};
  const std::array all{0.94, 0.14, 0.0, 0.49, 0.14};
  Random random(1);
  for (std::size_t count = 2; count <= all.size(); ++count) {
    const std::vector<Vector> momenta = split(mother, 2.3, std::span(all).first(count), random);
    ASSERT_EQ(momenta.size(), count);
    Vector total{};
    double energy = 0;
    for (std::size_t i = 0; i < count; ++i) {
      total = sum(total, momenta[i]);
      energy += std::hypot(length(momenta[i]), all[i]);
    }
    EXPECT_LT(distance(total, mother), 1e-12);
    EXPECT_NEAR(energy, std::hypot(length(mother), 2.3), 1e-12);
  }
}

TEST(Decay, FillsPhaseSpaceEvenly) {
  // In an even Dalitz plot of massless daughters, the density of each one's energy rises in a line up to half the mass.
  constexpr int kDecays = 6000;
  Random random(2);
  std::array<double, 3> soft{};
  std::array<double, 3> forward{};
  for (int n = 0; n < kDecays; ++n) {
    const std::vector<Vector> momenta = split({}, 2, std::array{0.0, 0.0, 0.0}, random);
    for (std::size_t i = 0; i < 3; ++i) {
      soft[i] += length(momenta[i]) < 0.5 ? 1.0 / kDecays : 0;
      forward[i] += momenta[i][2] > length(momenta[i]) / 2 ? 1.0 / kDecays : 0;
    }
  }
  for (const double share : soft) EXPECT_NEAR(share, 0.25, 0.02);
  for (const double share : forward) EXPECT_NEAR(share, 0.25, 0.02);
}

TEST(Decay, ACascadeFliesThroughTheFieldForItsLifetime) {
  constexpr int kDecays = 2000;
  const FieldMap field = make_setup().field;
  const ParticleState start{.momentum = {0.3, 0.2, 3}, .time_ns = 1'700'000'000'000'000'000, .flight_ns = 0.25};
  const double momentum = length(start.momentum);
  Random random(3);
  double ctau = 0;
  for (int n = 0; n < kDecays; ++n) {
    const std::optional<DecayTree> xi = simulate_decays(kinds::kXi, start, field, random);
    if (!xi) FAIL() << "a fast cascade has only daughters that fly forward";
    ctau += xi->path * xi->mass / momentum / kDecays;
    Particle flown{.tx = 0.1, .ty = 0.2 / 3, .qp = -1 / momentum, .flight_ns = 0.25, .mass = xi->mass};
    ASSERT_TRUE(fly_to(xi->end.position[2], field, flown));
    ASSERT_LT(distance(xi->end.position, {flown.x, flown.y, flown.z}), 1e-3);
    ASSERT_NEAR(xi->end.momentum[0] / xi->end.momentum[2], flown.tx, 1e-4);
    ASSERT_NEAR(xi->end.flight_ns, flown.flight_ns, 1e-5);

    const DecayTree& lambda = xi->daughters.at(0);
    ASSERT_NEAR(distance(lambda.end.position, xi->end.position), lambda.path, 1e-9);
    const std::vector<Particle> particles = final_particles(*xi);
    ASSERT_EQ(particles.size(), 3U);
    ASSERT_TRUE(particles[0].qp > 0 && particles[1].qp < 0 && particles[2].qp < 0);
    ASSERT_EQ(particles[1].z, lambda.end.position[2]);
    ASSERT_EQ(particles[2].z, xi->end.position[2]);
    ASSERT_EQ(particles[2].time_ns, start.time_ns);
  }
  EXPECT_NEAR(ctau, kinds::kXi.ctau, 0.35);
}

TEST(Decay, APhotonsPairKeepsItsDirectionAndEnergy) {
  Random random(4);
  const std::optional<DecayTree> photon = simulate_decays(kinds::photon(10), {.momentum = {0.6, 0, 0.8}}, {}, random);
  if (!photon) FAIL();
  const std::vector<Particle> pair = final_particles(*photon);
  ASSERT_EQ(pair.size(), 2U);
  double energy = 0;
  for (const Particle& particle : pair) {
    EXPECT_NEAR(particle.tx, 0.75, 1e-12);
    EXPECT_NEAR(particle.z, 0.8 * photon->path, 1e-12);
    energy += std::hypot(particle.momentum(), particle.mass);
  }
  EXPECT_NEAR(energy, 1, 1e-12);
}

TEST(Decay, KnowsAntiparticlesAndDoubleCharges) {
  Random random(5);
  const std::optional<DecayTree> life =
      simulate_decays(conjugate(kinds::kHypertriton), {.momentum = {0, 0, 9}}, {}, random);
  if (!life) FAIL();
  const Particle helium = final_particles(*life).at(0);
  EXPECT_DOUBLE_EQ(helium.qp, -2 / length(life->daughters[0].start.momentum));
  EXPECT_DOUBLE_EQ(helium.momentum(), -2 / helium.qp);
}

TEST(Decay, RefusesWhatCannotHappenOrBeDescribed) {
  Random random(6);
  const ParticleState forward{.momentum = {0, 0, 1}};
  const Kind& pion = kinds::kPion;
  for (const Kind& kind : {Kind{0.2, 2, 1, {pion, pion}}, Kind{1, 0, 1, {pion, pion}}, Kind{1, 1, 1, {pion}},
                           Kind{0, 0, 1, {kinds::kProton, conjugate(kinds::kProton)}}}) {
    EXPECT_THROW(static_cast<void>(simulate_decays(kind, forward, {}, random)), std::invalid_argument);
  }
  EXPECT_THROW(static_cast<void>(simulate_decays(kinds::kK0s, {}, {}, random)), std::invalid_argument);
  EXPECT_FALSE(simulate_decays(kinds::kLambda, {.momentum = {0, 0, -5}}, {}, random));
}

}  // namespace
}  // namespace fles::sim
