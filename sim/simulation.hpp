#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "io/slices/digi_source.hpp"
#include "reco/detector/setup.hpp"
#include "sim/collisions/particle_gun.hpp"
#include "sim/fed_hit.hpp"
#include "sim/options.hpp"
#include "sim/physics/passage.hpp"
#include "sim/truth.hpp"

namespace fles::sim {

/// What the layers behind the tracker give in place of digis.
struct LayerOutput {
  std::vector<FedHit> hits;       ///< In order of time, without ids.
  std::vector<Passage> passages;  ///< Of the particles in the truth.
};

/// Collisions in a detector, as a stream of digis in bounded memory. The stream is a function of the setup and the
/// options alone. Only the tracker has digis; HitSimulation gives the hits of all detectors.
class Simulation final : public io::DigiSource {
 public:
  /// Throws SetupError, std::invalid_argument for the options, and io::FileError for a generator's file.
  Simulation(const Setup& setup, const SimulationOptions& options, const std::optional<ParticleGun>& gun = {});
  ~Simulation() override;

  /// The setup to reconstruct with: the given one, and the constants that were drawn for its modules.
  [[nodiscard]] const Setup& setup() const;

  /// Never kIdle. A piece may be empty. Throws io::FileError at a fault in a generator's file.
  [[nodiscard]] State read(Digis& digis) override;
  /// Also appends the links of those digis, and the collisions that were simulated meanwhile. A link comes no earlier
  /// than its crossing. If one `digis` and one `truth` collect the whole stream, every id is a row.
  [[nodiscard]] State read(Digis& digis, Truth& truth);
  /// Also appends the hits of the layers, and with a `truth` their passages.
  [[nodiscard]] State read(Digis& digis, Truth* truth, LayerOutput& layers);
  [[nodiscard]] std::int64_t complete_until_ns() const override;

  /// How many have been simulated so far.
  [[nodiscard]] std::uint64_t collisions() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace fles::sim
