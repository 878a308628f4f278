#include "sim/options.hpp"

#include <stdexcept>

#include "io/text/numbers.hpp"

namespace fles::sim {
namespace {

void require_between(const std::string& option, double value, double low, double high) {
  if (value >= low && value <= high) return;
  throw std::invalid_argument(option + ": " + io::to_text(value) + " is not between " + io::to_text(low) + " and " +
                              io::to_text(high));
}

void validate(const Embedding& embedding) { require_between("--embed " + embedding.channel, embedding.rate, 0, 1000); }

void validate(const ResponseOptions& response) {
  require_between("--charge-noise", response.charge_noise, 0, 1e5);
  require_between("--noise-hz", response.noise_hz, 0, 1e6);
  require_between("--pixel-noise-hz", response.pixel_noise_hz, 0, 1e3);
  require_between("--dead-time-ns", response.dead_time_ns, 0, 1e6);
  require_between("--dead-channels", response.dead_channels, 0, 1);
  require_between("--hot-channels", response.hot_channels, 0, 1 - response.dead_channels);
  require_between("--hot-hz", response.hot_hz, 0, 1e8);
  require_between("--misalignment", response.misalignment, 0, 1);
  require_between("--rotation", response.rotation, 0, 0.05);
  require_between("--clock-offsets-ns", response.clock_offsets_ns, 0, 1e4);
  require_between("--walk-ns", response.walk_ns, 0, 100);
}

}  // namespace

Embedding parse_embedding(const std::string& text) {
  const std::size_t colon = text.find(':');
  Embedding embedding{text.substr(0, colon)};
  if (colon != std::string::npos && !io::parse_number(std::string_view(text).substr(colon + 1), embedding.rate)) {
    throw std::invalid_argument("--embed: the rate in '" + text + "' is not a number");
  }
  validate(embedding);
  return embedding;
}

void validate(const SimulationOptions& options) {
  require_between("--beam-energy", options.collisions.beam_energy, 1, 200);
  for (const Embedding& embedding : options.collisions.embed) validate(embedding);
  const BeamOptions& beam = options.beam;
  if (beam.rate_hz) require_between("--rate", *beam.rate_hz, 1, 1e9);
  require_between("--start-ns", static_cast<double>(beam.start_ns), 0, 4e18);
  if (beam.spill_ns != 0 || beam.pause_ns != 0) {
    require_between("--spill", beam.spill_ns, 1000, 1e12);
    require_between("--spill", beam.pause_ns, 0, 1000 * beam.spill_ns);
  }
  validate(options.response);
  require_between("--threads", options.threads, 0, 4096);
  require_between("batch_collisions", static_cast<double>(options.batch_collisions), 1, 1e6);
}

}  // namespace fles::sim
