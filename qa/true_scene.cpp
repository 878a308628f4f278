#include "qa/true_scene.hpp"

#include <algorithm>
#include <cmath>

namespace fles::qa {
namespace {

using Path = Scene::Path;

List<Path> paths_between(double begin, double end, const Truth& truth, const Result& result) {
  List<Path> paths;
  const auto is_inside = [&](double time) { return time >= begin && time < end; };
  for (const FoundTrack& track : result.tracks) {
    if (!is_inside(track.state[kT])) continue;
    const bool matched = track.particle != kNobody;
    const double momentum = 1 / std::abs(track.state[kQp]);
    constexpr double kImmeasurable = 1e6;  // GeV
    paths.push_back({!track.counts ? Scene::kShortTrack
                     : matched     ? Scene::kTrack
                                   : Scene::kGhost,
                     track.state[kT], momentum < kImmeasurable ? momentum : 0,
                     matched ? truth.particles[track.particle].pdg : 0, track.hits});
  }

  const std::size_t tracks = paths.size();
  List<Index> path_of(truth.particles.size(), kNobody);
  for (std::size_t i = 0; i < truth.particles.size(); ++i) {
    const Particle& particle = truth.particles[i];
    if (!particle.findable || result.found[i] || !is_inside(particle.entry_time)) continue;
    path_of[i] = static_cast<Index>(paths.size());
    paths.push_back({Scene::kLostParticle, particle.entry_time, particle.p(), particle.pdg, {}});
  }
  for (Index hit = 0; hit < static_cast<Index>(truth.hits.size()); ++hit) {
    for (const Index owner : truth.owners_of(hit)) {
      if (path_of[owner] != kNobody && truth.is_in_tracker(hit)) paths[path_of[owner]].hits.push_back(hit);
    }
  }
  for (Path& lost : std::span(paths).subspan(tracks)) {
    std::ranges::sort(lost.hits, {}, [&](Index hit) { return std::pair(truth.hits[hit].z, hit); });
  }
  return paths;
}

}  // namespace

Scene scene_of(const Truth& truth, const Result& result) {
  List<Scene::Collision> collisions;
  for (const Collision& collision : truth.collisions) collisions.push_back({collision.vertex[3], collision.findable});
  return {.setup = truth.setup,
          .has_truth = true,
          .epoch_ns = truth.epoch_ns,
          .hits = truth.hits,
          .is_fake = [&](Index hit) { return truth.owners_of(hit).empty(); },
          .paths_between = [&](double begin, double end) { return paths_between(begin, end, truth, result); },
          .collisions = std::move(collisions),
          .all_hits = truth.tracker_hits};
}

}  // namespace fles::qa
