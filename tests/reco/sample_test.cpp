// The physics on collisions from Geant4, in which the particle gun had no part.

#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "qa/truth.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/scenes.hpp"
#include "tests/reco/score.hpp"

namespace fles::test {
namespace {

/// The variable FLES_SOURCE_DIR lets the test program run on another machine than the one that built it.
std::filesystem::path sample() {
  const char* const moved = std::getenv("FLES_SOURCE_DIR");
  return std::filesystem::path(moved != nullptr ? moved : FLES_SOURCE_DIR) / "tests/sample";
}

struct SampleTruth {
  Truth all;
  std::map<std::size_t, sim::Particle> fast_primaries;  ///< The findable ones, at their first sensor.

  explicit SampleTruth(const qa::Truth& set) {
    for (qa::Index hit = 0; hit < static_cast<qa::Index>(set.hits.size()); ++hit) {
      for (const qa::Index particle : set.owners_of(hit)) all.particles_of_hit.emplace(set.hits[hit].id, particle);
    }
    for (std::size_t row = 0; row < set.particles.size(); ++row) {
      const qa::Particle& particle = set.particles[row];
      if (!particle.findable) continue;
      all.findable.insert(row);
      if (particle.origin != qa::Origin::kPrimary || particle.p() <= qa::kFastMomentum) continue;
      const auto [px, py, pz] = particle.entry_momentum;
      fast_primaries[row] = {.z = particle.entry[2],
                             .x = particle.entry[0],
                             .y = particle.entry[1],
                             .tx = px / pz,
                             .ty = py / pz,
                             .qp = particle.charge / std::hypot(px, py, pz),
                             .flight_ns = particle.entry_time};
    }
  }
};

FLES_SUITE_ON_EVERY_BACKEND(Sample);

TEST_P(Sample, KeepsItsEfficiencyPurityAndPulls) {
  const qa::Truth set(sample());
  const SampleTruth truth(set);
  Hits hits;
  for (const Hit& hit : set.hits) hits.push_back(hit);
  for (const Finder finder : {Finder::kCa, Finder::kCkf}) {
    SCOPED_TRACE(name_of(finder));
    const Tracks tracks = reconstruct(set.setup, hits, with_finder(finder));
    EXPECT_TRUE(tracks.flagged.empty());

    const Score score(truth.all, tracks);
    EXPECT_GT(score.efficiency, 0.96);
    EXPECT_LT(score.ghost_rate, 0.015);
    EXPECT_LT(score.clone_rate, 0.006);

    std::size_t found = 0;
    Pulls pulls;
    for (const auto& [particle, state] : truth.fast_primaries) {
      const auto entry = score.found.find(particle);
      if (entry == score.found.end()) continue;
      ++found;
      if (std::abs(entry->second.first.z - state.z) < 0.05) pulls.add(entry->second.first, state);
    }
    EXPECT_GT(found, truth.fast_primaries.size() * 985 / 1000);
    for (const Parameter parameter : kAllParameters) {
      EXPECT_NEAR(pulls.width(parameter), 1.05, 0.15) << "parameter " << parameter;
      EXPECT_NEAR(pulls.median(parameter), 0, 0.15) << "parameter " << parameter;
    }
  }
}

}  // namespace
}  // namespace fles::test
