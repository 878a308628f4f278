#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace fles::sim {

/// Signal decays that are added to the collisions.
struct Embedding {
  std::string channel;
  /// In each collision. Its fraction is the chance of one more.
  double rate = 1;
};

/// Reads "CHANNEL" or "CHANNEL:RATE". Throws std::invalid_argument.
[[nodiscard]] Embedding parse_embedding(const std::string& text);

struct CollisionOptions {
  /// "mbias" or "central" for the built-in Au+Au model, or else the name of a generator's file.
  std::string source = "mbias";
  double beam_energy = 25;  ///< Kinetic, in GeV per nucleon; of the model and of embedded decays.
  std::vector<Embedding> embed{};
  /// Embedded channels are looked up in this menu, and then in the default one.
  std::optional<std::filesystem::path> menu{};

  [[nodiscard]] bool is_built_in() const { return source == "mbias" || source == "central"; }
};

struct BeamOptions {
  /// Collisions a second at random times, while the beam is on. Unset: one in every 20 us.
  std::optional<double> rate_hz{};
  std::int64_t start_ns = 0;  ///< Of the stream. The beam comes a microsecond later.
  double spill_ns = 0;        ///< The beam is on for so long, and then off for `pause_ns`. Zero: always on.
  double pause_ns = 0;
};

/// What happens to particles on their way.
struct Processes {
  bool scattering = true;
  bool energy_loss = true;  ///< With delta electrons and bremsstrahlung.
  bool decays = true;       ///< Off: particles that live long enough to reach a station are stable.
  bool conversions = true;
  bool interactions = true;  ///< Of hadrons with nuclei.
};

/// How sensors and their electronics answer, beyond what the setup's Readout says.
struct ResponseOptions {
  bool charge_sharing = true;  ///< Off: a particle fires one channel a side, at the sensor's mid-plane.
  bool fluctuations = true;    ///< Off: it leaves its most probable charge.
  bool thresholds = true;      ///< Off: a channel fires on any charge.
  bool time_smearing = true;
  double charge_noise = 1000;    ///< Electrons on a strip's signal.
  double noise_hz = 200;         ///< Digis of no particle, for each strip.
  double pixel_noise_hz = 0.01;  ///< The same for each pixel.
  double dead_time_ns = 300;     ///< Of a strip, after each digi.
  double dead_channels = 0;      ///< Their share of all strips.
  double hot_channels = 0;       ///< Likewise.
  double hot_hz = 1e6;
  // Standard deviations of the errors that are drawn for each module, and added to the setup's constants.
  double misalignment = 0;  ///< cm, along each axis.
  double rotation = 0;      ///< rad.
  double clock_offsets_ns = 0;
  double walk_ns = 0;  ///< A strip's digi of one count comes so much late, and one of n counts by this over n.
  /// Whether Simulation::setup() has the drawn constants and masks the dead and hot channels.
  bool calibrated = true;
};

struct SimulationOptions {
  /// Unset: a generator's file once, or the model without end. A file that is too short is used again.
  std::optional<std::uint64_t> events{};
  std::uint64_t seed = 1;
  CollisionOptions collisions{};
  BeamOptions beam{};
  Processes processes{};
  ResponseOptions response{};

  // These change no digi and no truth.
  int threads = 0;                    ///< Zero: one for each core.
  std::size_t batch_collisions = 32;  ///< At most so many are simulated for one piece of the stream.
};

/// Throws std::invalid_argument for the first option that is impossible, named as on the command line.
void validate(const SimulationOptions& options);

}  // namespace fles::sim
