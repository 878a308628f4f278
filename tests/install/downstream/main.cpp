// A program that knows fles only as a library. It follows three straight tracks to their collision.

#include <cmath>
#include <cstdio>
#include <exception>
#include <reco/fitter.hpp>
#include <reco/kf_particle.hpp>
#include <reco/reconstructor.hpp>
#include <reco/selector.hpp>

namespace {

bool is_near(const char* name, double value, double expected) {
  std::printf("%s: %g, expected %g\n", name, value, expected);
  return std::abs(value - expected) < 1e-3;
}

}  // namespace

int main() try {
  fles::Setup setup;
  fles::Hits hits;
  for (const float z : {30.0F, 40.0F, 50.0F, 60.0F, 70.0F}) {
    for (const float tx : {0.2F, 0.0F, -0.2F}) {
      hits.push_back({.id = 100 + hits.size(),
                      .station = static_cast<std::uint8_t>(setup.stations.size()),
                      .x = tx * z,
                      .y = -0.1F * z,
                      .z = z,
                      .time = {1000, 0},
                      .dx = 0.002F,
                      .dy = 0.02F,
                      .dt = 5});
    }
    setup.stations.push_back({.z = z, .half_size = {40, 40}, .radiation_lengths = 0.01});
  }

  const fles::Tracks found = fles::Reconstructor(setup).run(hits);
  if (!is_near("tracks", static_cast<double>(found.tracks.size()), 3)) return 1;

  const fles::Events events = fles::Selector(setup, {.lines = {{.name = "all"}}}).run(found);
  if (!is_near("selected events", static_cast<double>(events.counts.events_selected), 1)) return 1;
  if (!is_near("x of the vertex", fles::vertex_of(events.events.front()).position[0], 0)) return 1;

  const std::vector<fles::HitList> lists{{100, 106, 112}, {102, 108, 114}};
  fles::Tracks refitted = fles::Fitter(setup).fit_ids(hits, lists);
  if (!is_near("tx from three hits", refitted.tracks.front().first.tx, 0.2)) return 1;

  const fles::KfParticleFitter fitter(setup);
  std::vector<fles::KfParticle> daughters;
  for (fles::Track& track : refitted.tracks) {
    // No field has measured it.
    track.first.qp = 1;
    track.momentum_measured = 1;
    daughters.push_back(*fitter.from_track(track, 0.14));
  }
  return is_near("z of the mother", (*fitter.combine(daughters))[fles::KfParticle::kZ], 0) ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
