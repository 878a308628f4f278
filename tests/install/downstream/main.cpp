// A program that knows fles only as an installed package. It finds one straight track, and fits it again.

#include <cmath>
#include <cstdio>
#include <reco/fitter.hpp>
#include <reco/reconstructor.hpp>

int main() {
  fles::Setup setup;
  fles::Hits hits;
  for (const float z : {30.0F, 40.0F, 50.0F, 60.0F, 70.0F}) {
    hits.push_back({.id = 100 + hits.size(),
                    .station = static_cast<std::uint8_t>(setup.stations.size()),
                    .x = 0.2F * z,
                    .y = -0.1F * z,
                    .z = z,
                    .time = {1000, 0},
                    .dx = 0.002F,
                    .dy = 0.02F,
                    .dt = 5});
    setup.stations.push_back({.z = z, .half_size = {40, 40}, .radiation_lengths = 0.01});
  }

  const fles::Tracks found = fles::Reconstructor(setup).run(hits);
  std::printf("tracks: %zu\n", found.tracks.size());
  if (found.tracks.size() != 1) return 1;

  const std::vector<fles::HitList> lists{{100, 102, 104}};
  const fles::Track refitted = fles::Fitter(setup).fit_ids(hits, lists).tracks.front();
  std::printf("tx: %g, and from three hits %g\n", found.tracks.front().first.tx, refitted.first.tx);
  return std::abs(found.tracks.front().first.tx - 0.2F) < 1e-4F && std::abs(refitted.first.tx - 0.2F) < 1e-4F ? 0 : 1;
}
