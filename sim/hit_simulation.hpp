#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/slices/source.hpp"
#include "sim/output/fed_digis.hpp"
#include "sim/simulation.hpp"

namespace fles::sim {

/// A Simulation as one stream of hits: the hit finder's and those of the layers behind the tracker, in order of whole
/// nanoseconds. A hit's id is its row in the stream.
class HitSimulation final : public io::Source<Hits> {
 public:
  /// What one step adds to the stream.
  struct Piece {
    std::vector<FedHit> hits;
    Truth truth;
    std::vector<Passage> passages;
    std::uint64_t digis = 0, noise_digis = 0;
  };

  /// Throws as Simulation does.
  HitSimulation(const Setup& setup, const SimulationOptions& options, const std::optional<ParticleGun>& gun = {});

  [[nodiscard]] const Setup& setup() const { return simulation_.setup(); }

  [[nodiscard]] State read(Hits& hits) override;
  /// The next piece, or nothing at the end. Do not mix it with read().
  [[nodiscard]] std::optional<Piece> read_with_truth() { return advance(true); }
  [[nodiscard]] std::int64_t complete_until_ns() const override { return complete_ns_; }
  [[nodiscard]] io::Losses losses() const override;

  /// Crossings beyond the hit finder's budget.
  [[nodiscard]] std::uint64_t hits_dropped() const { return linker_.counts().hits_dropped; }

 private:
  [[nodiscard]] std::optional<Piece> advance(bool with_truth);

  Simulation simulation_;
  HitLinker linker_;
  std::vector<FedHit> tracker_hits_;  ///< These and the layers' wait for each other.
  LayerOutput layers_;
  std::uint64_t digis_ = 0, hits_ = 0;
  std::int64_t complete_ns_ = -kMaxTimeNs;
};

/// A whole run in memory, for tests. Every id is a row.
struct HitSet {
  Hits hits;
  std::vector<std::vector<std::int64_t>> particles_of_hit;
  Truth truth;  ///< Without the links of the digis.
  std::vector<Passage> passages;
};

/// `options` must come to an end.
[[nodiscard]] HitSet simulate_hits(const Setup& setup, const SimulationOptions& options,
                                   const std::optional<ParticleGun>& gun = {});

}  // namespace fles::sim
