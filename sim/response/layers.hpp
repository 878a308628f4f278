#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "sim/fed_hit.hpp"
#include "sim/physics/cascade.hpp"
#include "sim/response/pads.hpp"

namespace fles::sim {

/// The signals that a collision leaves in the layers behind the tracker.
[[nodiscard]] std::vector<PadSignal> pad_signals(const Cascade& cascade, const Setup& setup,
                                                 const ResponseOptions& options, Random& random);

/// Turns those signals, and noise, into hits in order of time. How the signals are portioned changes nothing.
class LayerReadout {
 public:
  /// `setup` must outlive it. Throws SetupError.
  LayerReadout(const Setup& setup, const SimulationOptions& options);

  /// Those that wait. Append to them in the order of the collisions.
  [[nodiscard]] std::vector<PadSignal>& signals() { return signals_; }
  [[nodiscard]] double noise_per_ns() const;

  /// Appends the hits that are certain, without ids, given that all collisions before `now_ns` have left their
  /// signals. Returns the time before which it has then given all hits. `last` gives all that are left.
  std::int64_t read_until(std::int64_t now_ns, bool last, std::vector<FedHit>& hits);

 private:
  struct NoiseSource {
    std::uint32_t layer;
    double mean_wait_ns;
    Random random;
    Time next;
  };
  /// A hit that later signals in its pad may still join.
  struct Pulse {
    Time start;
    FedHit fed;
  };
  struct Firing {
    Time start;
    std::uint64_t pulse;  ///< Counted through the whole stream.
  };

  void add_noise(NoiseSource& source, std::int64_t end_ns, std::vector<PadSignal>& signals) const;
  void take(const PadSignal& signal);

  const Setup& setup_;
  ResponseOptions options_;
  std::int64_t longest_pulse_ns_ = 0, largest_error_ns_ = 0;
  std::vector<NoiseSource> noise_;
  std::vector<PadSignal> signals_;
  std::vector<std::unordered_map<std::uint64_t, Firing>> busy_pads_;  ///< For each layer.
  std::deque<Pulse> pulses_;                                          ///< In order of their starts.
  std::uint64_t first_pulse_ = 0;
  std::vector<FedHit> whole_;  ///< Earlier hits may still come.
};

}  // namespace fles::sim
