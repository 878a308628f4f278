#include <gtest/gtest.h>

#include "tests/hit_tables.hpp"
#include "tests/reco/matching/sample.hpp"

namespace fles::test {
namespace {

struct Matches {
  double tracks = 0;     ///< Of the gun's particles.
  double own = 0;        ///< With a ring that is mostly theirs.
  double electrons = 0;  ///< With any ring that passes as an electron's.
  double distances = 0;  ///< Summed over `own`.
};

Matches matches_of(const Sample& sample, int pdg) {
  const Identities found = sample.identify();
  Matches matches;
  for (std::size_t track = 0; track < sample.owners.size(); ++track) {
    const sim::TrueParticle* const owner = sample.owners[track];
    if (owner == nullptr || owner->parent >= 0 || std::abs(owner->pdg) != pdg) continue;
    const auto is_own = [&](std::uint64_t hit) {
      return std::ranges::count(sample.set.particles_of_hit[hit], owner->id) > 0;
    };
    const auto is_photon = [&](std::uint64_t hit) { return is_own(hit) && sample.is_in(Detector::kRich, hit); };
    if (std::ranges::count_if(sample.set.hits.id, is_photon) < 7) continue;
    ++matches.tracks;
    const Identity& identity = found.identities[track];
    if (identity.ring == kNoRing) continue;
    const auto first = std::ranges::find(found.rings.rings, sample.tracks.tracks[track].window, &Ring::window);
    const Ring& ring = first[identity.ring];
    matches.electrons += identity.ring_electron < Menu{}.species.ring_chi2 ? 1 : 0;
    if (static_cast<double>(std::ranges::count_if(found.rings.hits_of(ring), is_own)) < 0.6 * ring.hit_count) continue;
    ++matches.own;
    matches.distances += identity.ring_distance;
  }
  return matches;
}

TEST(RichIdentity, ElectronsMeetTheirRingsThroughAnyMirror) {
  for (const bool changed : {false, true}) {
    fles::Setup setup = cbm("electron");
    Optics& optics = setup.downstream.layers.front().optics;
    if (changed) {
      optics.refractive_index = 1.0007;
      optics.camera_tilt_deg = 10;
      optics.camera_centre[1] += 4;
    }
    const Sample sample(setup, {.events = 40, .beam = {.rate_hz = 1e7}}, sim::ParticleGun{{11, -11}, {3, 10}});
    const Matches matches = matches_of(sample, 11);
    EXPECT_GT(matches.tracks, 50);
    EXPECT_GT(matches.own, 0.88 * matches.tracks) << changed;
    EXPECT_GT(matches.electrons, 0.8 * matches.tracks) << changed;
    EXPECT_LT(matches.distances / matches.own, 0.4) << changed;
  }
}

TEST(RichIdentity, PionsHaveRingsButAreNoElectrons) {
  const Sample sample(cbm("electron"), {.events = 40, .beam = {.rate_hz = 1e7}}, sim::ParticleGun{{211, -211}, {7, 9}});
  const Matches matches = matches_of(sample, 211);
  EXPECT_GT(matches.tracks, 40);
  EXPECT_GT(matches.own, 0.8 * matches.tracks);
  EXPECT_LT(matches.electrons, 0.05 * matches.tracks);
}

TEST(RichIdentity, SlicesAndCodeChangeNoBit) {
  const Sample sample(cbm("electron"), {.events = 150, .beam = {.rate_hz = 3e7}}, sim::ParticleGun{{11, -11, 211}});
  const Identities whole = sample.identify();
  EXPECT_GT(whole.rings.rings.size(), 200U);
  EXPECT_EQ(sample.identify({}, {Backend::kScalar, 1}), whole);

  const WindowGrid grid = window_grid(sample.setup);
  Identifier identifier(sample.setup, {});
  Column<std::uint64_t> ids;
  Identities part;
  for (auto window = whole.rings.rings.front().window; window <= whole.rings.rings.back().window; ++window) {
    identifier.run(within(sample.set.hits, grid.with_halo(grid.core(window))), grid.core(window), {}, part);
    ids.insert(ids.end(), part.rings.hit_ids.begin(), part.rings.hit_ids.end());
  }
  EXPECT_EQ(ids, whole.rings.hit_ids);
  std::ranges::sort(ids);
  EXPECT_EQ(std::ranges::adjacent_find(ids), ids.end());
}

}  // namespace
}  // namespace fles::test
