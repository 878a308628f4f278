#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>
#include <set>

#include "sim/collisions/embedding.hpp"
#include "sim/collisions/model.hpp"
#include "sim/draws.hpp"
#include "sim/physics/cascade.hpp"
#include "sim/physics/matter.hpp"
#include "sim/physics/propagator.hpp"
#include "sim/physics/reactions.hpp"
#include "tests/sim/runs.hpp"

namespace fles::sim::test {
namespace {

constexpr Sheet kOnePerCent{&kSilicon, 0.01 * kSilicon.radiation_length};

template <class Draw>
std::vector<double> sorted_draws(int count, Draw draw) {
  std::vector<double> values(count);
  std::ranges::generate(values, draw);
  std::ranges::sort(values);
  return values;
}

TEST(PathState, FollowsACircleAndTurnsBack) {
  const FieldMap::Axis axis{-200, 400, 2};
  const FieldMap field{{axis, axis, axis}, std::vector<std::array<float, 3>>(8, {0, 1, 0})};
  const double radius = 0.1 / 0.00299792458;
  PathState state{{0, 0, 0}, {0, 0, 1}, 1 / 0.1};
  ASSERT_EQ(propagate(state, field, {0, 100, 1000, 100, 150, 150}), PropagationEnd::kLow);
  EXPECT_NEAR(state.position[0], -2 * radius, 1e-4);
  EXPECT_NEAR(state.path, std::numbers::pi * radius, 1e-4);
  EXPECT_NEAR(state.direction[2], -1, 1e-9);

  state = {{0, 0, 0}, {0, 0, 1}, 1 / 0.1};
  ASSERT_EQ(propagate(state, field, {0, 100, 10, 100, 150, 150}), PropagationEnd::kEndOfPath);
  EXPECT_NEAR(state.position[2], radius * std::sin(10 / radius), 1e-5);
}

TEST(Matter, ScatteringHasHighlandsCoreAndRutherfordsTails) {
  Random random(1);
  const Species pion = species_of(211);
  const std::vector<double> angles = sorted_draws(20'000, [&] {
    return std::abs(scatter(kOnePerCent, pion, {0, 0, 2}, random)[0] / 2);
  });
  const double highland = 0.0136 / 2 * 0.1 * (1 + 0.038 * std::log(0.01));
  EXPECT_NEAR(angles[13'654] / highland, 1, 0.11);  // The formula's stated accuracy.
  // A Gaussian would have one beyond four widths.
  const auto far = std::ranges::count_if(angles, [&](double angle) { return angle > 4 * highland; });
  EXPECT_GT(far, 60);
  EXPECT_LT(far, 250);
}

TEST(Matter, EnergyLossHasLandausShapeInAnyNumberOfSteps) {
  Random random(2);
  const std::vector<double> landaus = sorted_draws(20'000, [&] { return landau(random); });
  EXPECT_NEAR(landaus[10'000], 1.356 + 0.223, 0.08);

  const Straggling loss({&kSilicon, 0.03 * kSilicon.density}, species_of(211), 0.5);
  EXPECT_NEAR(loss.most_probable, 80e-6, 4e-6);
  for (const int parts : {1, 16}) {
    const std::vector<double> sums = sorted_draws(4000, [&] {
      double sum = 0;
      for (int part = 0; part < parts; ++part) sum += loss.draw(random, parts);
      return sum;
    });
    EXPECT_NEAR((sums[2000] - loss.most_probable) / loss.width, 1.56, 0.2) << parts;
  }
}

TEST(Matter, ElectronsRadiateAndPhotonsConvertByTheRadiationLength) {
  Random random(3);
  const std::vector<double> left = sorted_draws(20'000, [&] {
    double energy = 1;
    for (const double share : radiate({&kSilicon, 0.2 * kSilicon.radiation_length}, random)) energy *= 1 - share;
    return energy;
  });
  EXPECT_NEAR(mean_of(left), std::exp(-0.2), 0.01);
  EXPECT_NEAR(conversion_chance(kOnePerCent, 100), 0.01 * 7 / 9, 1e-4);
}

TEST(Reactions, EveryDecayConservesChargeMomentumAndEnergy) {
  Random random(4);
  std::vector<int> codes{10441,      20443,      100443,     1010010030,  -1010010030, 1010010040,
                         1010020040, 1010020050, 1010030070, -1020020060, 1010000030};
  for (int pdg = -5000; pdg < 5000; ++pdg) codes.push_back(pdg);
  int modes = 0;
  for (const int pdg : codes) {
    const std::optional<Species> species = find_species(pdg);
    if (!species || std::isinf(species->ctau)) continue;
    for (std::size_t mode = 0; mode < std::max<std::size_t>(species->modes.size(), 1); ++mode, ++modes) {
      Species one_way = *species;
      if (!species->modes.empty()) one_way.modes = species->modes.subspan(mode, 1);
      Vector rest{0.3, -0.2, 4};
      double energy = species->energy(length(rest));
      int charge = species->charge;
      for (const Product& product : decay(one_way, {0.3, -0.2, 4}, random)) {
        rest = sum(rest, scaled(product.momentum, -1));
        energy -= species_of(product.pdg).energy(length(product.momentum));
        charge -= species_of(product.pdg).charge;
      }
      EXPECT_LT(length(rest) + std::abs(energy), 1e-6) << pdg << " mode " << mode;
      EXPECT_EQ(charge, 0) << pdg << " mode " << mode;
    }
  }
  EXPECT_GT(modes, 100);
}

TEST(Cascade, LambdasDecayWithTheirLifetimeAndBranchingRatio) {
  const Apparatus apparatus(make_setup({.field = 0, .radiation_lengths = 0}), {}, 1);
  Random random(5);
  constexpr int kCount = 3000;
  const Collision lambdas(kCount, {3122, {0.3, 0, 1.07}});
  const Cascade cascade = transport(lambdas, {}, apparatus, {}, random);
  std::vector<double> paths;
  for (const TrueParticle& particle : cascade.particles) {
    if (particle.pdg != 2212) continue;
    EXPECT_EQ(particle.origin, Origin::kDecay);
    EXPECT_EQ(cascade.particles[particle.parent].pdg, 3122);
    paths.push_back(length(particle.vertex));
  }
  EXPECT_NEAR(static_cast<double>(paths.size()) / kCount, 0.641, 0.03);
  EXPECT_NEAR(mean_of(paths), 7.845 * length(lambdas[0].momentum) / 1.115683, 0.5);
  EXPECT_EQ(transport(lambdas, {}, apparatus, {.decays = false}, random).particles.size(), lambdas.size());
}

TEST(Cascade, WithoutProcessesAParticleKeepsItsMomentumAndMakesNoOther) {
  const Apparatus apparatus(make_setup(), {}, 1);
  Random random(6);
  const Cascade cascade =
      transport(Collision(200, {11, {0.1, 0.2, 1}}), {}, apparatus, {false, false, false, false, false}, random);
  EXPECT_EQ(cascade.particles.size(), 200U);
  ASSERT_GE(cascade.crossings.size(), 8 * 200U);
  for (const Crossing& crossing : cascade.crossings)
    ASSERT_NEAR(length(crossing.momentum), length({0.1, 0.2, 1}), 1e-9);
}

TEST(Cascade, WhatTheLastStationTurnsBackCrossesTheTrackerAgain) {
  fles::Setup setup = make_setup({.field = 0, .radiation_lengths = 0});
  setup.stations.back().radiation_lengths = 100;
  Random random(8);
  const Cascade cascade =
      transport(Collision(200, {13, {0.02, 0, 0.1}}), {}, Apparatus(setup, {}, 1), {.energy_loss = false}, random);
  EXPECT_GT(std::ranges::count_if(cascade.crossings, [](const Crossing& one) { return one.momentum[2] < 0; }), 20);
}

TEST(Model, EmbedsEveryChannelWithItsChargedProducts) {
  const Apparatus apparatus(make_setup(), {}, 1);
  Random random(7);
  for (const std::string channel : {"photon", "k0s", "anti-xi", "omega", "hypertriton", "anti-d0", "ds", "phi-ee"}) {
    Collision collision;
    const Embedder embedder({.embed = {{channel, 20}}});
    embedder.add_to(collision, random);
    ASSERT_EQ(collision.size(), 20U);
    const Cascade cascade = transport(collision, {}, apparatus, {.energy_loss = false, .interactions = false}, random);
    int products = 0;
    for (const TrueParticle& particle : cascade.particles) {
      if (particle.parent < 0 || particle.parent >= 20) continue;
      ++products;
      EXPECT_TRUE(particle.charge != 0 || std::abs(particle.pdg) == 3122) << channel << " gave " << particle.pdg;
    }
    EXPECT_GE(products, 30) << channel;
    EXPECT_EQ(collision[0].pdg < 0, channel.starts_with("anti-"));
  }
  Collision some;
  const Embedder rarely({.embed = {{"xi", 0.25}}});
  for (int i = 0; i < 2000; ++i) rarely.add_to(some, random);
  EXPECT_NEAR(static_cast<double>(some.size()), 500, 70);
}

TEST(Cascade, TellsEveryShortLivedParticleAndItsProductsThoughNoneLeavesAHit) {
  const Apparatus apparatus(make_setup(), {}, 1);
  Random random(8);
  for (const int pdg : {443, 310, 3312}) {
    // Down the beam's opening and past the last station, and sideways.
    for (const Vector& momentum : {Vector{0, 0, 300}, Vector{20, 0, -1}}) {
      const Cascade cascade = transport(Collision(50, {pdg, momentum}), {}, apparatus, {.interactions = false}, random);
      std::set<std::int64_t> mothers;
      for (const TrueParticle& particle : cascade.particles) {
        if (particle.origin == Origin::kDecay && cascade.particles[particle.parent].pdg == pdg)
          mothers.insert(particle.parent);
      }
      EXPECT_EQ(mothers.size(), 50U) << pdg << " at " << momentum[2];
    }
  }
}

TEST(Model, HasTheMultiplicitiesOfTheReferencePools) {
  const auto primaries_seen = [](const Collision& collision) {
    // The acceptance of the first station, without the field.
    return static_cast<double>(std::ranges::count_if(collision, [](const Generated& particle) {
      const auto [px, py, pz] = particle.momentum;
      return species_of(particle.pdg).charge != 0 && std::abs(px) < 0.58 * pz && std::abs(py) < 0.47 * pz;
    }));
  };
  Random random(8);
  const auto mean = [&](int count, Centrality centrality, double energy) {
    return mean_of(sorted_draws(count, [&] { return primaries_seen(collide_gold(centrality, energy, random)); }));
  };
  EXPECT_NEAR(mean(20, Centrality::kCentral, 25), 543, 40);
  EXPECT_NEAR(mean(600, Centrality::kMinimumBias, 25), 140, 20);
  EXPECT_LT(mean(20, Centrality::kCentral, 4), 300);
}

}  // namespace
}  // namespace fles::sim::test
