#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "reco/detector/modules.hpp"
#include "reco/hit_finder.hpp"
#include "sim/simulation.hpp"
#include "sim/telescope.hpp"

namespace fles {
namespace {

/// The pulls in x, y and t of the crossings that gave a hit.
struct Pulls {
  std::size_t crossings = 0;
  std::array<std::vector<double>, 3> values;

  /// Half the span of the central 68%.
  double width(int axis) {
    std::vector<double>& all = values[axis];
    std::ranges::sort(all);
    return (all[all.size() * 8413 / 10000] - all[all.size() * 1587 / 10000]) / 2;
  }
  [[nodiscard]] double efficiency() const {
    return static_cast<double>(values[0].size()) / static_cast<double>(crossings);
  }
};

/// For strips, and for pixels. A crossing's hit is that of the clusters which got most of its charge.
std::array<Pulls, 2> pulls_of(const Setup& setup, const sim::SimulationOptions& options) {
  sim::Simulation simulation(setup, options);
  Digis digis;
  sim::Truth truth;
  while (simulation.read(digis, truth) != io::DigiSource::State::kEnded) {
  }
  constexpr TimeRange kAllTimes{-kMaxTimeNs, kMaxTimeNs};
  Hits hits;
  Column<std::int64_t> clusters;
  HitFinder(simulation.setup()).run(digis, kAllTimes, kAllTimes, hits, &clusters);

  const std::vector<Module> modules = lay_out_modules(setup);
  const auto on_pixels = [&](const sim::Crossing& crossing) { return modules[crossing.module].columns != 0; };
  using Share = std::pair<float, std::int64_t>;
  std::vector<std::array<Share, 2>> largest(truth.crossings.size(), {Share{0, kNoCluster}, Share{0, kNoCluster}});
  for (const sim::DigiLink& link : truth.links) {
    Share& share = largest[link.crossing]
                          [on_pixels(truth.crossings[link.crossing]) ? 0 : digis.channel[link.digi] / kStripsPerSide];
    share = std::max(share, {link.electrons, clusters[link.digi]});
  }
  std::map<std::pair<std::int64_t, std::int64_t>, std::size_t> row_of;
  for (std::size_t row = 0; row < hits.size(); ++row) {
    row_of[{hits.front[row] == kNoCluster ? hits.id[row] : hits.front[row], hits.back[row]}] = row;
  }

  std::array<Pulls, 2> pulls;
  for (const sim::Crossing& crossing : truth.crossings) {
    Pulls& own = pulls[on_pixels(crossing) ? 1 : 0];
    ++own.crossings;
    const auto found = row_of.find({largest[crossing.id][0].second, largest[crossing.id][1].second});
    if (found == row_of.end()) continue;
    const Hit hit = hits[found->second];
    own.values[0].push_back((hit.x - crossing.position[0]) / hit.dx);
    own.values[1].push_back((hit.y - crossing.position[1]) / hit.dy);
    own.values[2].push_back(
        (static_cast<double>(hit.time.ns - crossing.time.ns) + hit.time.fraction - crossing.time.fraction) / hit.dt);
  }
  return pulls;
}

TEST(HitQuality, CrossingsGiveHitsWithHonestErrorsOnAMisalignedDetector) {
  auto [strips, pixels] = pulls_of(sim::make_setup({.pixels = 2}),
                                   {.events = 30,
                                    .beam = {.rate_hz = 1e6},
                                    .response = {.misalignment = 0.02, .rotation = 0.002, .clock_offsets_ns = 20}});
  ASSERT_GT(strips.crossings, 10000U);
  EXPECT_GT(strips.efficiency(), 0.97);
  EXPECT_GT(pixels.efficiency(), 0.97);
  for (int axis = 0; axis < 3; ++axis) EXPECT_NEAR(strips.width(axis), 1, 0.15) << axis;
  for (int axis = 0; axis < 2; ++axis) EXPECT_NEAR(pixels.width(axis), 1, 0.15) << axis;
}

TEST(HitQuality, WithoutItsConstantsThatDetectorGivesWrongHits) {
  auto pulls = pulls_of(sim::make_setup(), {.events = 5, .response = {.misalignment = 0.02, .calibrated = false}});
  EXPECT_GT(pulls[0].width(0), 5);
}

}  // namespace
}  // namespace fles
