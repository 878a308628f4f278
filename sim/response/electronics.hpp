#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/digis.hpp"
#include "sim/response/sensor.hpp"

namespace fles::sim {

/// Turns signals into digis in order of time. How the signals are portioned changes nothing.
class Electronics {
 public:
  /// `apparatus` must outlive it.
  Electronics(const Apparatus& apparatus, const SimulationOptions& options);

  /// Those that wait. Append to them, in any order.
  [[nodiscard]] std::vector<Signal>& signals() { return signals_; }

  /// Appends the digis that are certain, given that all particles and noise before `now_ns` have left their signals.
  /// Returns the time before which it has then given all digis.
  std::int64_t read_until(std::int64_t now_ns, Digis& digis, std::vector<DigiLink>* links);

 private:
  struct Fired {
    Digi digi;
    std::uint32_t first_link, links;
  };

  void read_channel(std::span<const Signal> signals, std::int64_t horizon_ns);
  /// Whether the pulse gave a digi.
  bool discriminate(std::span<const Signal> pulse);

  const Apparatus& apparatus_;
  ResponseOptions options_;
  std::uint64_t seed_;
  std::int64_t lead_ns_ = 0;    ///< By how much a signal's time can precede its cause.
  std::int64_t jitter_ns_ = 0;  ///< And a digi's time its signal's.
  std::vector<Signal> signals_;
  std::vector<Fired> fired_;  ///< Earlier digis may still come.
  std::vector<DigiLink> fired_links_;
  std::uint64_t digis_given_ = 0;
};

}  // namespace fles::sim
