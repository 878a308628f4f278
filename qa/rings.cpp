// How well Cherenkov rings are found, and matched to tracks.

#include <fmt/core.h>

#include <algorithm>

#include "qa/assess.hpp"
#include "qa/plots.hpp"

namespace fles::qa {
namespace {

/// Electrons with a findable ring, and whether it was found.
struct ElectronRings {
  List<Entry> by_momentum, by_hits;

  void add(const Particle& electron, bool found) {
    by_momentum.push_back(trial(electron.p(), found));
    by_hits.push_back(trial(electron.ring_hits, found));
  }
};

void add_finding(const Truth& truth, const Result& result, Section& section, Gallery& gallery) {
  ElectronRings primary, all;
  List<double> findable(truth.collisions.size());
  for (std::size_t i = 0; i < truth.particles.size(); ++i) {
    const Particle& particle = truth.particles[i];
    if (!truth.is_findable_in(Detector::kRich, particle)) continue;
    ++findable[particle.collision];
    if (!particle.is(kElectronCode)) continue;
    all.add(particle, result.has_ring[i]);
    if (truth.is_prompt(particle)) primary.add(particle, result.has_ring[i]);
  }
  List<double> true_radii, fake_radii;
  for (const FoundRing& ring : result.rings)
    (ring.particle == kNobody ? fake_radii : true_radii).push_back(ring.radius);
  const std::size_t rings = result.rings.size();
  const std::size_t clones = true_radii.size() - std::count(result.has_ring.begin(), result.has_ring.end(), true);
  const std::size_t collisions = findable.size();
  const Estimate found{.value =
                           collisions == 0 ? kUnknown : static_cast<double>(rings) / static_cast<double>(collisions)};

  const std::string electrons = fmt::format("electrons with {}+ hits", kLeastRingHits);
  section.figures = {
      share_of("ring_efficiency", "Efficiency, primary electrons", primary.by_hits, "primary " + electrons),
      share_of("ring_efficiency_all", "Efficiency, all electrons", all.by_hits, electrons),
      share_of("ring_fake_rate", "Fakes", fake_radii.size(), rings, "rings"),
      share_of("ring_clone_rate", "Clones", clones, rings, "rings"),
      {"rings_per_collision", "Rings a collision", Quantity::kMean, found, {}, collisions, "collisions"},
      {"findable_rings_per_collision",
       "Findable rings a collision",
       Quantity::kMean,
       mean_of(findable),
       {},
       collisions,
       "collisions"}};

  Plot by_momentum = momentum_plot("Ring efficiency against momentum", "efficiency (%)");
  add_efficiency(by_momentum, "primary electrons", primary.by_momentum);
  add_efficiency(by_momentum, "all electrons", all.by_momentum);
  constexpr std::size_t kBins = 17;
  Plot by_hits{"Ring efficiency against hits", "hits of the electron", "efficiency (%)",
               even_edges(kLeastRingHits - 0.5, kLeastRingHits - 0.5 + 2 * kBins, kBins)};
  add_efficiency(by_hits, "primary electrons", primary.by_hits);
  add_efficiency(by_hits, "all electrons", all.by_hits);
  const double usual = Sample(true_radii).median().value;
  Plot radii{"Radius of the found rings", "radius (cm)", "rings", even_edges(0, usual > 0 ? 1.6 * usual : 1, 50)};
  add_histogram(radii, "true", true_radii);
  add_histogram(radii, "fake", fake_radii);
  gallery.plots = {by_momentum, by_hits, radii};
}

void add_matching(const Truth& truth, const Result& result, Section& section, Gallery& gallery) {
  List<Entry> matched, mismatched, wrong;
  for (const auto& [particle, track] : tracked_particles(truth, result)) {
    if (!particle->is(kElectronCode)) continue;
    if (truth.is_findable_in(Detector::kRich, *particle))
      matched.push_back(trial(particle->p(), result.has_own_ring(*track)));
    if (track->identity.ring != kNobody) mismatched.push_back(trial(particle->p(), !result.has_own_ring(*track)));
  }
  for (const FoundTrack& track : result.tracks) {
    if (track.counts && track.identity.ring != kNobody) wrong.push_back(trial(0, !result.has_own_ring(track)));
  }
  section.figures.insert(
      section.figures.end(),
      {share_of("ring_match_efficiency", "Tracks with their own ring", matched,
                fmt::format("tracked electrons with {}+ hits", kLeastRingHits)),
       share_of("ring_mismatch_rate", "Mismatches", mismatched, "tracked electrons that were given a ring"),
       share_of("ring_wrong_rate", "Wrong, of all tracks", wrong, "tracks that were given a ring")});

  Plot& plot = gallery.plots.emplace_back(momentum_plot("Rings of tracked electrons", "share (%)"));
  add_efficiency(plot, "their own", matched);
  add_efficiency(plot, "mismatches", mismatched);
}

}  // namespace

void assess_rings(const Truth& truth, const Result& result, Report& report) {
  const std::string rule = fmt::format(
      "A ring belongs to the particle that made {:.0f}% of its hits, and is a fake without one. Primary electrons "
      "include those of decays at the vertex, such as a J/ψ's.",
      100 * kLeastRingPurity);
  Section section{"RICH"};
  Gallery gallery{"Rings", rule};
  add_finding(truth, result, section, gallery);
  add_matching(truth, result, section, gallery);
  report.sections.push_back(std::move(section));
  report.galleries.push_back(std::move(gallery));
  report.notes.push_back(rule);
}

}  // namespace fles::qa
