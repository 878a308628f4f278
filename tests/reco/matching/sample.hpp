#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/setup/setup_file.hpp"
#include "reco/identifier.hpp"
#include "sim/hit_simulation.hpp"

namespace fles::test {

inline Setup cbm(const std::string& name) { return io::read_setup(FLES_SOURCE_DIR "/config/cbm-" + name + ".toml"); }

struct Tally {
  double findable = 0, found = 0;
  double wrong = 0;  ///< Findable, and given hits that are mostly those of others.

  [[nodiscard]] double efficiency() const { return found / findable; }
  [[nodiscard]] double mismatch() const { return wrong / (found + wrong); }
};

/// Simulated collisions, their tracks, and whose those are.
struct Sample {
  static constexpr double kPurity = 0.7;

  Sample(Setup detector, const sim::SimulationOptions& options, const std::optional<sim::ParticleGun>& gun = {})
      : setup(std::move(detector)),
        set(sim::simulate_hits(setup, options, gun)),
        tracks(Reconstructor(setup).run(set.hits)) {
    for (const Track& track : tracks.tracks) {
      std::map<std::int64_t, int> votes;
      for (const std::uint64_t hit : tracks.hits_of(track)) {
        for (const std::int64_t particle : set.particles_of_hit[hit]) ++votes[particle];
      }
      const auto owner =
          std::ranges::find_if(votes, [&](const auto& vote) { return vote.second >= kPurity * track.hit_count; });
      owners.push_back(owner == votes.end() ? nullptr : &set.truth.particles[owner->first]);
    }
  }
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;

  [[nodiscard]] Identities identify(const Menu& menu = {}, const Resources& resources = {}) const {
    return Identifier(setup, menu, {}, resources).run(set.hits, tracks);
  }

  [[nodiscard]] bool is_in(Detector detector, std::uint64_t hit) const {
    const DownstreamLayer* const layer = setup.layer_at(set.hits.station[hit]);
    return layer != nullptr && layer->detector == detector;
  }

  /// Of the particles with a track and `least_hits` in the detector; `pdg`, unless it is zero, picks a kind.
  [[nodiscard]] Tally tally(const Identities& found, Detector detector, int least_hits, int pdg = 0) const {
    std::vector<int> own_hits(set.truth.particles.size());
    for (std::size_t hit = 0; hit < set.hits.size(); ++hit) {
      for (const std::int64_t particle : set.particles_of_hit[hit]) own_hits[particle] += is_in(detector, hit) ? 1 : 0;
    }
    Tally tally;
    for (std::size_t track = 0; track < owners.size(); ++track) {
      const sim::TrueParticle* const owner = owners[track];
      if (owner == nullptr || own_hits[owner->id] < least_hits || (pdg != 0 && std::abs(owner->pdg) != pdg)) continue;
      int taken = 0;
      int right = 0;
      for (const std::uint64_t hit : found.hits_of(found.identities[track])) {
        if (!is_in(detector, hit)) continue;
        ++taken;
        right += static_cast<int>(std::ranges::count(set.particles_of_hit[hit], owner->id));
      }
      ++tally.findable;
      if (right < kPurity * taken) {
        ++tally.wrong;
      } else if (taken >= least_hits) {
        ++tally.found;
      }
    }
    return tally;
  }

  Setup setup;
  sim::HitSet set;
  Tracks tracks;
  std::vector<const sim::TrueParticle*> owners;  ///< By track; null for a ghost.
};

}  // namespace fles::test
