// The physics on collisions from Geant4, in which the particle gun had no part.

#include <cstdlib>
#include <filesystem>

#include "io/hit_reader.hpp"
#include "io/setup_file.hpp"
#include "io/text/table_reader.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/scenes.hpp"
#include "tests/reco/score.hpp"

namespace fles::test {
namespace {

/// The variable FLES_SOURCE_DIR lets the test program run on another machine than the one that built it.
std::filesystem::path sample(const char* file) {
  const char* const moved = std::getenv("FLES_SOURCE_DIR");
  return std::filesystem::path(moved != nullptr ? moved : FLES_SOURCE_DIR) / "tests/sample" / file;
}

struct SampleTruth {
  Truth all;  ///< Findable: above 0.1 GeV, with hits on four stations in a row.
  std::map<std::size_t, sim::Particle> fast_primaries;  ///< The findable ones above 1 GeV, at their first sensor.

  explicit SampleTruth(const Hits& hits) {
    std::map<std::size_t, unsigned> stations;
    for (io::TableReader links(sample("truth_hits.csv.zst"), {"hit_id", "particle_id"}); links.next_row();) {
      const auto hit = links.get<std::uint64_t>(0);
      const auto particle = links.get<std::uint64_t>(1);
      all.particles_of_hit.emplace(hit, particle);
      stations[particle] |= 1U << hits.station.at(hit);
    }

    enum Name : std::size_t { kId, kCharge, kOrigin, kPx, kPy, kPz, kX1, kY1, kZ1, kPx1, kPy1, kPz1, kT1 };
    io::TableReader table(sample("truth_particles.csv.zst"), {"particle_id", "charge", "origin", "px", "py", "pz", "x1",
                                                              "y1", "z1", "px1", "py1", "pz1", "t1"});
    const auto get = [&](std::size_t column) { return table.get<double>(column); };
    const auto momentum = [&](std::size_t px) { return std::hypot(get(px), get(px + 1), get(px + 2)); };
    while (table.next_row()) {
      const auto particle = table.get<std::uint64_t>(kId);
      const unsigned crossed = stations[particle];
      if ((crossed & crossed >> 1 & crossed >> 2 & crossed >> 3) == 0 || momentum(kPx) <= 0.1) continue;
      all.findable.insert(particle);
      if (get(kOrigin) != 0 || momentum(kPx) <= 1) continue;
      fast_primaries[particle] = {.z = get(kZ1),
                                  .x = get(kX1),
                                  .y = get(kY1),
                                  .tx = get(kPx1) / get(kPz1),
                                  .ty = get(kPy1) / get(kPz1),
                                  .qp = get(kCharge) / momentum(kPx1),
                                  .flight_ns = get(kT1)};
    }
  }
};

FLES_SUITE_ON_EVERY_BACKEND(Sample);

TEST_P(Sample, KeepsItsEfficiencyPurityAndPulls) {
  const Setup setup = io::read_setup(sample("setup.toml"));
  const Hits hits = io::read_hits(sample("hits.csv.zst"), setup);
  const SampleTruth truth(hits);
  for (const Finder finder : {Finder::kCa, Finder::kCkf}) {
    SCOPED_TRACE(name_of(finder));
    const Tracks tracks = reconstruct(setup, hits, with_finder(finder));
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
