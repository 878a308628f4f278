#include "reco/kf_particle.hpp"

#include <bit>

#include "reco/fitter.hpp"
#include "sim/kinds.hpp"
#include "sim/transport.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/selection/experiment.hpp"
#include "tests/reco/selection/sample.hpp"

namespace fles::test {
namespace {

namespace kinds = sim::kinds;
using Particles = std::vector<KfParticle>;
using Outcomes = std::vector<Outcome<KfParticle>>;

KfParticle::Component component(int i) { return static_cast<KfParticle::Component>(i); }
double error_of(const KfParticle& particle, int i) {
  return std::sqrt(particle.covariance(component(i), component(i)));
}
double pull(const std::optional<Measured>& measured, double truth) {
  if (!measured) throw std::runtime_error("the quantity is not known");
  return (measured->value - truth) / measured->error;
}
Opening opening_of(const sim::DecayTree& life) { return life.mass == 0 ? Opening::kCollinear : Opening::kFree; }

/// Decays whose tracks are fitted from their true hits.
class Decays {
 public:
  Decays(const sim::Kind& kind, int count, const sim::Telescope& telescope = {}, double most_z = 25)
      : experiment(sim::make_setup(telescope), 1), fitter(experiment.setup) {
    experiment.run(count, 1, kind, most_z);
    const std::vector<sim::TrueTrack>& truth = experiment.gun.tracks();
    const auto is_short = [&](std::size_t particle) { return truth[particle].hit_ids.size() < 5; };
    std::erase_if(experiment.collisions, [&](const TrueCollision& collision) {
      return is_short(collision.primaries[0]) || std::ranges::any_of(collision.products, is_short);
    });
    std::vector<HitList> lists;
    for (std::size_t i = 0; i < truth.size(); ++i)
      lists.push_back(truth[is_short(i) ? all().at(0).products[0] : i].hit_ids);
    tracks = Fitter(experiment.setup, {}, {Backend::kSimd, 1}).fit_ids(experiment.gun.hits(), lists).tracks;
    lost_cascades = std::erase_if(experiment.collisions, [&](const TrueCollision& collision) {
      const sim::DecayTree& first = collision.decay().daughters[0];
      std::size_t next = collision.products[0];
      return !first.daughters.empty() && !fitter.combine(daughters(first, next));
    });
  }

  [[nodiscard]] const std::vector<TrueCollision>& all() const { return experiment.collisions; }

  /// Daughters that have decayed themselves have their true mass.
  [[nodiscard]] Particles daughters(const TrueCollision& collision) const {
    std::size_t next = collision.products[0];
    return daughters(collision.decay(), next);
  }
  [[nodiscard]] Outcome<KfParticle> mother(const TrueCollision& collision) const {
    return fitter.combine(daughters(collision), opening_of(collision.decay()));
  }

  /// As a detector with pixels might measure it.
  [[nodiscard]] Vertex primary_vertex(const TrueCollision& collision) {
    constexpr double kAcross = 8e-4;
    constexpr double kAlong = 50e-4;
    sim::Random& random = experiment.random;
    const sim::Particle& at = collision.vertex;
    return {{at.x + random.gaussian(kAcross), at.y + random.gaussian(kAcross), at.z + random.gaussian(kAlong)},
            {kAcross * kAcross, 0, kAcross * kAcross, 0, 0, kAlong * kAlong}};
  }

  Experiment experiment;
  KfParticleFitter fitter;
  Column<Track> tracks;       ///< By particle.
  std::size_t lost_cascades;  ///< Their first daughter was refused, so all() lacks them.

 private:
  // NOLINTNEXTLINE(misc-no-recursion): a decay is a tree.
  Particles daughters(const sim::DecayTree& mother, std::size_t& next) const {
    Particles particles;
    for (const sim::DecayTree& life : mother.daughters) {
      particles.push_back(life.daughters.empty()
                              ? *fitter.from_track(tracks[next++], life.mass, std::abs(life.charge))
                              : *fitter.constrain_mass(*fitter.combine(daughters(life, next)), life.mass));
    }
    return particles;
  }
};

void add_pulls(Samples& pulls, const std::string& step, const KfParticle& particle, const sim::ParticleState& truth,
               double mass) {
  const std::array names{" x", " y", " z", " px", " py", " pz", " energy"};
  const auto& [x, y, z] = truth.position;
  const auto& [px, py, pz] = truth.momentum;
  const std::array values{x, y, z, px, py, pz, std::hypot(sim::length(truth.momentum), mass)};
  for (int i = 0; i < KfParticle::kComponents; ++i) {
    pulls[step + names[i]].add((particle[component(i)] - values[i]) / error_of(particle, i));
  }
  pulls[step + " p"].add(pull(particle.momentum(), sim::length(truth.momentum)));
  pulls[step + " pt"].add(pull(particle.pt(), std::hypot(px, py)));
}

struct DecayCase {
  std::string name;
  sim::Kind kind;
  int ndf;
  sim::Telescope telescope{};
  double most_z = 25;

  friend void PrintTo(const DecayCase& one, std::ostream* out) { *out << one.name; }
};

std::vector<DecayCase> cases() {
  return {{"K0s", kinds::kK0s, 1},
          {"K0sInAReversedField", kinds::kK0s, 1, {.field = -1}},
          {"K0sAmongPixels", kinds::kK0s, 1, {.pixels = 4}},
          {"Lambda", kinds::kLambda, 1, {}, 55},
          {"Xi", kinds::kXi, 1},
          {"AntiXi", conjugate(kinds::kXi), 1},
          {"DPlus", kinds::kDPlus, 3, {.pixels = 4}},
          {"Hypertriton", kinds::kHypertriton, 1},
          {"Photon", kinds::photon(20), 3}};
}

class KfDecay : public testing::TestWithParam<DecayCase> {
 protected:
  Decays decays{GetParam().kind, 600, GetParam().telescope, GetParam().most_z};
  const KfParticleFitter& fitter = decays.fitter;
};
INSTANTIATE_TEST_SUITE_P(Of, KfDecay, testing::ValuesIn(cases()), [](const auto& test) { return test.param.name; });

TEST_P(KfDecay, HasTheErrorsThatItClaims) {
  Samples pulls;
  Samples chi2;
  for (const TrueCollision& collision : decays.all()) {
    const sim::DecayTree& truth = collision.decay();
    const Outcome<KfParticle> free = decays.mother(collision);
    if (!free) continue;
    ASSERT_EQ(free->ndf(), GetParam().ndf);
    ASSERT_EQ(free->charge(), truth.charge);
    ASSERT_EQ(free->tracks().size(), collision.products.size());
    add_pulls(pulls, "free", *free, truth.end, truth.mass);
    chi2["vertex"].add(free->chi2() / free->ndf());

    const Vertex origin = decays.primary_vertex(collision);
    const KfParticle produced = *fitter.constrain_production(*free, origin);
    ASSERT_EQ(produced.ndf(), free->ndf() + 2);
    ASSERT_NEAR(produced.chi2() - free->chi2(), fitter.separation(*free, origin)->chi2, 1e-3 * produced.chi2());
    add_pulls(pulls, "produced", produced, truth.end, truth.mass);
    pulls["decay length"].add(pull(produced.decay_length(), truth.path));
    chi2["production"].add((produced.chi2() - free->chi2()) / 2);
    if (truth.mass == 0) {
      ASSERT_LT(std::abs(free->mass().value), 0.01);
      continue;
    }

    const double ctau = truth.path * truth.mass / sim::length(truth.start.momentum);
    pulls["mass"].add(pull(free->mass(), truth.mass));
    pulls["ctau"].add(pull(produced.ctau(), ctau));
    pulls["lifetime"].add(pull(produced.lifetime(), ctau / kLightSpeed));
    const Outcome<KfParticle> fixed = fitter.constrain_mass(*free, truth.mass);
    if (!fixed) {
      ASSERT_GT(std::abs(pull(free->mass(), truth.mass)), 3.5) << "a mass within its errors is refused";
      continue;
    }
    add_pulls(pulls, "with its mass", *fixed, truth.end, truth.mass);
    chi2["mass"].add(fixed->chi2() - free->chi2());
    const KfParticle born = *fitter.moved_to(*free, truth.start.position[2]);
    for (const int i : {0, 1}) {
      pulls["moved position"].add((born[component(i)] - truth.start.position[i]) / error_of(born, i));
      pulls["moved momentum"].add((born[component(3 + i)] - truth.start.momentum[i]) / error_of(born, 3 + i));
    }
  }
  ASSERT_GT(decays.all().size(), 400U);
  EXPECT_GT(chi2["vertex"].size(), 0.99 * static_cast<double>(decays.all().size() + decays.lost_cascades))
      << "too many are refused";
  // Electrons are fitted with a pion's energy loss, and where two of them touch is very sensitive to their momenta.
  expect_unit_pulls(pulls, GetParam().kind.mass == 0 ? 0.3 : 0.2);
  for (const auto& [name, sample] : chi2) EXPECT_NEAR(sample.mean(), 1, 0.25) << "chi2/ndf of the " << name;
}

/// The mothers of all decays, their masses constrained, and their production constrained.
std::array<Outcomes, 3> in_batches(const KfParticleFitter& fitter, const Decays& decays, const Vertex& origin) {
  const sim::DecayTree& life = decays.all()[0].decay();
  Particles daughters;
  Particles mothers;
  for (const TrueCollision& collision : decays.all()) {
    std::ranges::copy(decays.daughters(collision), std::back_inserter(daughters));
    if (const auto mother = decays.mother(collision)) mothers.push_back(*mother);
  }
  std::vector<std::size_t> indices(daughters.size());
  std::iota(indices.begin(), indices.end(), 0);
  return {fitter.combine_each(daughters, indices, life.daughters.size(), opening_of(life)),
          life.mass > 0 ? fitter.constrain_each_mass(mothers, life.mass) : Outcomes{},
          fitter.constrain_each_production(mothers, origin)};
}

constexpr Vertex kBeamSpot{{}, {0.0025, 0, 0.0025, 0, 0, 1e-4}};

/// Everything that a particle tells of itself, each with its error.
std::vector<Measured> measurements(const KfParticle& particle) {
  std::vector<Measured> all{particle.mass(), particle.momentum(), particle.pt()};
  for (int i = 0; i < KfParticle::kComponents; ++i) all.push_back({particle[component(i)], error_of(particle, i)});
  for (const auto& known : {particle.decay_length(), particle.ctau(), particle.lifetime()}) {
    if (known) all.push_back(*known);
  }
  return all;
}

TEST_P(KfDecay, SinglePrecisionInBatchesAgreesWithDouble) {
  const auto [combined, fixed, produced] = in_batches(fitter, decays, kBeamSpot);
  Samples differences;
  int disagreements = 0;
  const auto compare = [&](const std::string& step, const Outcome<KfParticle>& single,
                           const Outcome<KfParticle>& exact) {
    disagreements += single.refusal() != exact.refusal() ? 1 : 0;
    if (!single || !exact) return;
    ASSERT_TRUE(std::ranges::equal(single->tracks(), exact->tracks()));
    ASSERT_EQ(single->ndf(), exact->ndf());
    const std::vector<Measured> a = measurements(*single);
    const std::vector<Measured> b = measurements(*exact);
    ASSERT_EQ(a.size(), b.size());
    double worst = std::abs(single->chi2() - exact->chi2()) / (1 + exact->chi2());
    // A mass that is fixed, or that of a photon, has no error to compare with; nor has a photon a lifetime.
    const bool is_photon = GetParam().kind.mass == 0;
    for (std::size_t i = step == "mass" || is_photon ? 1 : 0; i < (is_photon ? std::min(a.size(), 11UL) : a.size());
         ++i) {
      worst = std::max({worst, std::abs(a[i].value - b[i].value) / b[i].error, std::abs(a[i].error / b[i].error - 1)});
    }
    differences[step].add(worst);
  };
  std::size_t next = 0;
  for (std::size_t i = 0; i < decays.all().size(); ++i) {
    const Outcome<KfParticle> mother = decays.mother(decays.all()[i]);
    compare("vertex", combined.at(i), mother);
    if (!mother) continue;
    if (!fixed.empty()) compare("mass", fixed.at(next), fitter.constrain_mass(*mother, GetParam().kind.mass));
    compare("production", produced.at(next++), fitter.constrain_production(*mother, kBeamSpot));
  }
  EXPECT_LE(disagreements, 2);
  EXPECT_GE(differences.size(), 2U);
  for (const auto& [step, sample] : differences) {
    EXPECT_LT(sample.quantile(0.5), 0.005) << step << ", in standard deviations";
    EXPECT_LT(sample.quantile(0.99), 0.1) << step << ", in standard deviations";
  }
}

/// All numbers of a particle, or its refusal.
std::vector<double> numbers_of(const Outcome<KfParticle>& outcome) {
  if (const auto refusal = outcome.refusal()) return {static_cast<double>(*refusal)};
  std::vector<double> numbers{outcome->chi2()};
  for (const auto [value, error] : measurements(*outcome)) numbers.insert(numbers.end(), {value, error});
  for (int i = 0; i < KfParticle::kComponents; ++i) {
    for (int j = 0; j < i; ++j) numbers.push_back(outcome->covariance(component(i), component(j)));
  }
  return numbers;
}

bool same_bits(const Outcome<KfParticle>& a, const Outcome<KfParticle>& b) {
  const auto bits = [](double number) { return std::bit_cast<std::uint64_t>(number); };
  return std::ranges::equal(numbers_of(a), numbers_of(b), {}, bits, bits);
}

FLES_SUITE_ON_EVERY_CPU(KfBatches);

TEST_P(KfBatches, HaveTheBitsOfScalarCode) {
  for (const DecayCase& one : cases()) {
    const Decays decays(one.kind, 45, one.telescope, one.most_z);
    const Setup& setup = decays.experiment.setup;
    const auto expected = in_batches(KfParticleFitter(setup, {}, {Backend::kScalar}), decays, kBeamSpot);
    const auto found = in_batches(KfParticleFitter(setup, {}, resources()), decays, kBeamSpot);
    ASSERT_GT(expected[2].size(), 20U);
    for (std::size_t step = 0; step < found.size(); ++step) {
      EXPECT_TRUE(std::ranges::equal(found[step], expected[step], same_bits)) << one.name << ", step " << step;
    }
  }
}

TEST_P(KfBatches, ACandidateDoesNotDependOnItsNeighbours) {
  const Decays decays(kinds::kK0s, 12, {}, 55);
  const KfParticleFitter fitter(decays.experiment.setup, {}, resources());
  Particles pions;
  for (const TrueCollision& collision : decays.all()) {
    std::ranges::copy(decays.daughters(collision), std::back_inserter(pions));
  }
  std::vector<std::size_t> pairs;
  for (std::size_t a = 0; a < pions.size(); ++a) {
    for (std::size_t b = 0; b <= a; ++b) pairs.insert(pairs.end(), {a, b});
  }
  const Outcomes together = fitter.combine_each(pions, pairs, 2);
  ASSERT_EQ(2 * together.size(), pairs.size());
  for (std::size_t i = 0; i < together.size(); ++i) {
    const auto pair = std::span(pairs).subspan(2 * i, 2);
    EXPECT_TRUE(same_bits(together[i], fitter.combine_each(pions, pair, 2).at(0))) << i;
    EXPECT_EQ(together[i].refusal() == Refusal::kSameTrack, pair[0] == pair[1]) << i;
  }
  EXPECT_TRUE(fitter.combine_each(pions, {}, 2).empty());
}

TEST(KfParticle, ConstraintsAreMetAndSharpenTheResult) {
  Decays decays(kinds::kK0s, 200);
  const KfParticleFitter& fitter = decays.fitter;
  Samples errors;
  for (const TrueCollision& collision : decays.all()) {
    const KfParticle free = *decays.mother(collision);
    const KfParticle fixed = *fitter.constrain_mass(free, kinds::kK0s.mass);
    ASSERT_NEAR(fixed.mass().value, kinds::kK0s.mass, 1e-6);
    ASSERT_LT(fixed.mass().error, 0.01 * free.mass().error);
    ASSERT_EQ(fixed.ndf(), free.ndf() + 1);
    ASSERT_EQ(fitter.constrain_mass(fixed, 0.5).refusal(), Refusal::kMassIsFixed);

    const Vertex exact{decays.primary_vertex(collision).position, {}};
    const KfParticle produced = *fitter.constrain_production(free, exact);
    const KfParticle born = *fitter.moved_to(produced, exact.position[2]);
    for (const int i : {0, 1, 2}) ASSERT_NEAR(born[component(i)], exact.position[i], 1e-3);
    ASSERT_FALSE(free.decay_length() || free.ctau() || free.lifetime() || born.decay_length());
    ASSERT_FALSE(fitter.constrain_mass(produced, kinds::kK0s.mass)->ctau());

    const sim::ParticleState& truth = collision.decay().end;
    errors["p"].add(free.momentum().value / sim::length(truth.momentum) - 1);
    errors["p with the mass"].add(fixed.momentum().value / sim::length(truth.momentum) - 1);
    errors["py"].add(free[KfParticle::kPy] / free[KfParticle::kPz] - truth.momentum[1] / truth.momentum[2]);
    errors["py with the vertex"].add(born[KfParticle::kPy] / born[KfParticle::kPz] -
                                     truth.momentum[1] / truth.momentum[2]);
  }
  EXPECT_LT(errors["p with the mass"].width(), 0.8 * errors["p"].width());
  EXPECT_LT(errors["py with the vertex"].width(), errors["py"].width());
}

/// The closest approach of a particle's path, continued backwards, to a point.
double true_distance(sim::Particle particle, const sim::Vector& point, const FieldMap& field) {
  double least = std::numeric_limits<double>::infinity();
  for (int step = 0; step < 20; ++step) {
    const sim::Vector miss = sim::sum(point, {-particle.x, -particle.y, -particle.z});
    const sim::Vector heading{particle.tx, particle.ty, 1};
    least = sim::length(miss);
    EXPECT_TRUE(sim::fly_to(particle.z + sim::dot(miss, heading) / sim::dot(heading, heading), field, particle));
  }
  return least;
}

TEST(KfParticle, SeparationsAgreeWithTheTruth) {
  Decays decays(kinds::kK0s, 600);
  const KfParticleFitter& fitter = decays.fitter;
  Samples pulls;
  Sample from_vertex;
  Sample from_partner;
  for (const TrueCollision& collision : decays.all()) {
    const Vertex origin = decays.primary_vertex(collision);
    from_vertex.add(
        fitter.separation(*fitter.from_track(decays.tracks[collision.primaries[0]], kPionMass), origin)->chi2);
    const Particles pions = decays.daughters(collision);
    from_partner.add(fitter.separation(pions[0], pions[1])->chi2);

    const sim::DecayTree& life = collision.decay();
    const double truth =
        true_distance(sim::final_particles(life)[0], life.start.position, decays.experiment.setup.field);
    // A distance cannot be negative, so a small one has no Gaussian error.
    if (truth > 0.2) pulls["distance"].add(pull(fitter.separation(pions[0], origin)->distance, truth));
  }
  EXPECT_NEAR(from_vertex.mean(), 2, 0.3);
  EXPECT_NEAR(from_partner.mean(), 1, 0.2);
  expect_unit_pulls(pulls);
}

/// The particle's true state at the first station, with the errors of a good track.
Track exact_track(const Setup& setup, sim::Particle particle, std::uint32_t index) {
  EXPECT_TRUE(sim::fly_to(setup.stations[0].z, setup.field, particle));
  const auto f = [](double value) { return static_cast<float>(value); };
  TrackState state{
      f(particle.z), f(particle.x), f(particle.y), f(particle.tx), f(particle.ty), f(particle.qp), {}, 0, 0};
  const std::array variances{4e-6F, 1e-4F, 2e-7F, 5e-7F, 1e-4F * state.qp * state.qp, 2.0F};
  for (int i = 0; i < kParameters; ++i) state.covariances[i * (i + 3) / 2] = variances[i];
  return {7, 0, index, 8, 1, 10, 17, state, state, 0, 0, 0, 0, 0, 0, 0, 0};
}

class KfExact : public testing::Test {
 protected:
  [[nodiscard]] KfParticle pion(const sim::Particle& particle) {
    return *fitter.from_track(exact_track(setup, particle, count++), kPionMass);
  }

  fles::Setup setup = sim::make_setup({.field = 0});
  KfParticleFitter fitter{setup};
  std::uint32_t count = 0;
};

TEST_F(KfExact, StraightTracksMeetWhereGeometrySays) {
  const KfParticle a = pion({.z = 10, .x = 1, .y = 2, .tx = 0.25, .qp = 0.5});
  const KfParticle mother = *fitter.combine(std::array{a, pion({.z = 10, .x = 1, .y = 2, .tx = -0.25, .qp = -0.5})});
  const double pz = 4 / std::hypot(1, 0.25);
  const std::array<double, 7> expected{1, 2, 10, 0, 0, pz, 2 * std::hypot(2, kPionMass)};
  for (int i = 0; i < KfParticle::kComponents; ++i) EXPECT_NEAR(mother[component(i)], expected[i], 1e-5) << i;
  EXPECT_NEAR(mother.mass().value, std::hypot(pz / 4, 2 * kPionMass), 1e-5);
  EXPECT_LT(mother.chi2(), 1e-6);
  EXPECT_TRUE(std::ranges::equal(mother.tracks(), std::array{7 * kTrackIdsPerWindow, 7 * kTrackIdsPerWindow + 1}));

  const KfParticle produced = *fitter.constrain_production(mother, {{1, 2, 4}, {}});
  EXPECT_NEAR(pull(produced.decay_length(), 6), 0, 1e-3);
  EXPECT_NEAR(pull(fitter.constrain_production(mother, {{1, 2, 12}, {}})->decay_length(), -2), 0, 1e-3);
  EXPECT_NEAR(fitter.separation(a, pion({.z = 10, .x = 1, .y = 2.5, .tx = -0.1}))->distance.value, 0.5, 1e-5);
  EXPECT_NEAR(fitter.separation(a, Vertex{{1, 2, 0}, {}})->distance.value, 2.5 / std::hypot(1, 0.25), 1e-5);
}

TEST_F(KfExact, AnyNumberOfDaughtersMakeAMother) {
  Particles daughters{pion({.z = 5, .tx = 0.2})};
  for (int n = 2; n <= 12; ++n) {
    daughters.push_back(pion({.z = 5, .tx = 0.2 * std::cos(n), .ty = 0.2 * std::sin(n)}));
    const KfParticle mother = *fitter.combine(daughters);
    EXPECT_EQ(mother.ndf(), 2 * n - 3);
    EXPECT_EQ(mother.charge(), n);
    EXPECT_NEAR(mother[KfParticle::kZ], 5, 1e-4);
    EXPECT_NEAR(mother[KfParticle::kE], n * std::hypot(1, kPionMass), 1e-4);
  }
}

TEST_F(KfExact, ParallelDaughtersAreRefused) {
  for (const double field : {0, 1}) {
    setup = sim::make_setup({.field = field});
    fitter = KfParticleFitter(setup);
    for (const double gap : {0.0, field == 0 ? 1.0 : 0.0}) {
      const Particles pair{pion({.tx = 0.2}), pion({.y = gap, .tx = 0.2})};
      EXPECT_EQ(fitter.combine(pair).refusal(), Refusal::kNoVertex) << field << ' ' << gap;
      EXPECT_EQ(fitter.combine_each(pair, std::array{0UL, 1UL}, 2).at(0).refusal(), Refusal::kNoVertex);
    }
  }
}

TEST_F(KfExact, TheSameTrackTwiceIsRefused) {
  const KfParticle a = pion({.tx = 0.2});
  const KfParticle b = pion({.tx = -0.2, .qp = -1});
  const KfParticle c = pion({.ty = 0.2});
  const KfParticle a_as_proton = *fitter.from_track(exact_track(setup, {.tx = 0.2}, 0), kinds::kProton.mass);
  const KfParticle ab = *fitter.combine(std::array{a, b});
  const KfParticle bc = *fitter.combine(std::array{b, c});
  EXPECT_TRUE(fitter.combine(std::array{ab, c}));
  for (const Particles& daughters :
       {Particles{a, a}, Particles{a, a_as_proton}, Particles{a, b, a}, Particles{ab, b}, Particles{ab, bc}}) {
    EXPECT_EQ(fitter.combine(daughters).refusal(), Refusal::kSameTrack);
    const std::array indices{0UL, 1UL, 2UL};
    const std::size_t size = daughters.size();
    EXPECT_EQ(fitter.combine_each(daughters, std::span(indices).first(size), size).at(0).refusal(),
              Refusal::kSameTrack);
  }
  EXPECT_EQ(fitter.separation(a, a).refusal(), Refusal::kSameTrack);
  EXPECT_TRUE(throws<std::runtime_error>(std::string(name_of(Refusal::kSameTrack)), [&] {
    return *fitter.combine(std::array{a, a});
  }));
}

TEST_F(KfExact, WhatCannotBeKnownOrReachedIsRefused) {
  const Decays straight(kinds::kK0s, 3, {.field = 0});
  EXPECT_EQ(fitter.from_track(straight.tracks[0], kPionMass).refusal(), Refusal::kNoMomentum);
  EXPECT_EQ(fitter.constrain_mass(pion({.tx = 0.2}), 0.2).refusal(), Refusal::kMassIsFixed);
  EXPECT_EQ(fitter.constrain_each_mass(std::array{pion({.tx = 0.2})}, 0.2).at(0).refusal(), Refusal::kMassIsFixed);

  // Its circle has a radius of about 20 cm.
  setup = sim::make_setup();
  fitter = KfParticleFitter(setup);
  EXPECT_EQ(fitter.moved_to(pion({.z = 30, .qp = 18}), 100).refusal(), Refusal::kUnreachable);
}

TEST_F(KfExact, ArgumentsThatMakeNoSenseThrow) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const Track track = exact_track(setup, {.tx = 0.2}, 9);
  Track broken = track;
  broken.first.tx = kNan;
  const Particles three{pion({.tx = 0.2}), pion({.tx = -0.2}), pion({.ty = 0.2})};
  const KfParticle mother = *fitter.combine(three);
  const auto refuses = [](const auto& call) { return throws<std::invalid_argument>("", call); };
  EXPECT_TRUE(refuses([&] { return fitter.from_track(track, -1); }));
  EXPECT_TRUE(refuses([&] { return fitter.from_track(track, kNan); }));
  EXPECT_TRUE(refuses([&] { return fitter.from_track(track, kPionMass, 0); }));
  EXPECT_TRUE(refuses([&] { return fitter.from_track(broken, kPionMass); }));
  EXPECT_TRUE(refuses([&] { return fitter.combine(std::span(three).first(1)); }));
  EXPECT_TRUE(refuses([&] { return fitter.combine(three, Opening::kCollinear); }));
  EXPECT_TRUE(refuses([&] { return fitter.constrain_mass(mother, kNan); }));
  EXPECT_TRUE(refuses([&] { return fitter.constrain_production(mother, {{0, kNan, 0}, {}}); }));
  EXPECT_TRUE(refuses([&] { return fitter.moved_to(mother, kNan); }));
  EXPECT_TRUE(refuses([&] { return fitter.combine_each(three, std::array{0UL, 3UL}, 2); }));
  EXPECT_TRUE(refuses([&] { return fitter.combine_each(three, std::array{0UL, 1UL, 2UL}, 2); }));
  EXPECT_TRUE(refuses([&] { return fitter.combine_each(three, {}, 0); }));
}

TEST(KfParticle, WildInputGivesARefusalOrFiniteNumbers) {
  const Decays decays(kinds::kXi, 20);
  const KfParticleFitter& fitter = decays.fitter;
  sim::Random random(1);
  const auto wild_mass = [&] { return std::min(std::abs(wild_number(random)), 1e6F); };
  std::array<int, 2> counts{};
  for (int round = 0; round < 1500 && !HasFailure(); ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    Particles made;
    const auto keep = [&](const char* step, const Outcome<KfParticle>& outcome) {
      ++counts[outcome ? 1 : 0];
      for (const double number : numbers_of(outcome)) ASSERT_TRUE(std::isfinite(number)) << step;
      if (outcome) made.push_back(*outcome);
    };
    const auto check = [](const Outcome<Separation>& found) {
      EXPECT_TRUE(!found || std::isfinite(found->chi2 + found->distance.value + found->distance.error));
    };
    for (const std::size_t particle : decays.all()[round % decays.all().size()].products) {
      const double mass = random.chance(0.9) ? kPionMass : wild_mass();
      const Track track = gone_wild(decays.tracks[particle], random);
      try {
        keep("track", fitter.from_track(track, mass, 1 + round % 2));
      } catch (const std::invalid_argument&) {
        EXPECT_FALSE(track == decays.tracks[particle]) << "only a spoilt track makes no sense";
      }
    }
    if (made.size() < 2) continue;
    const Particles daughters = made;
    const Opening opening = round % 3 == 0 ? Opening::kCollinear : Opening::kFree;
    keep("all", fitter.combine(daughters));
    keep("pairs", fitter.combine_each(daughters, std::array{0UL, 1UL}, 2, opening).at(0));
    keep("pair", fitter.combine(std::span(daughters).first(2), opening));
    keep("cascade", fitter.combine(std::array{made.back(), daughters.back()}));

    const KfParticle particle = made[random.bits() % made.size()];
    Vertex vertex = kBeamSpot;
    vertex.position[round % 3] = std::clamp(wild_number(random), -1e25F, 1e25F);
    vertex.covariances[round % 2 == 0 ? 0 : 5] = std::min(std::abs(wild_number(random)), 1e25F);
    const double mass = wild_mass();
    keep("mass", fitter.constrain_mass(particle, mass));
    keep("masses", fitter.constrain_each_mass({&particle, 1}, mass).at(0));
    keep("production", fitter.constrain_production(particle, vertex));
    keep("productions", fitter.constrain_each_production({&particle, 1}, vertex).at(0));
    keep("moved", fitter.moved_to(particle, wild_number(random)));
    check(fitter.separation(particle, vertex));
    check(fitter.separation(particle, daughters.back()));
  }
  EXPECT_GT(std::ranges::min(counts), 1000) << "refusals and results must both be common";
}

}  // namespace
}  // namespace fles::test
