#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/events.hpp"
#include "reco/detector/hit_delays.hpp"
#include "reco/kfparticle/tracing.hpp"
#include "reco/vertexing/overlap.hpp"

namespace fles {

/// One window's tracks, and the same at the target.
struct TracedTracks {
  std::span<const Track> tracks;
  const TrackParameters<float>* flights;
  const Crossing<float>* crossings;
};

/// Groups a window's tracks into events.
class EventBuilder {
 public:
  EventBuilder(CpuCode run, const Setup& setup, const WindowGrid& grid, const EventSettings& settings);

  /// Appends the events, with no decays or triggers yet, and gives each track its Event::index or kNoEvent.
  void build(const TracedTracks& window, Column<Event>& events, std::span<std::int32_t> event_of_track);

 private:
  /// When a track left the target, from `zero_ns_`.
  struct Start {
    double t;
    float error;
    int track;
  };
  struct Found {
    FittedCollision fitted;
    double t;
    bool flagged;
    int number;  ///< In the order of finding.
    std::uint32_t primaries;
  };

  [[nodiscard]] Start start_of(const TracedTracks& window, int track) const;
  [[nodiscard]] Departure<float> departure_of(const TracedTracks& window, const Start& start, double zero) const;
  void fit_burst(const TracedTracks& window, std::span<const Start> burst, std::span<std::int32_t> found_of_track);
  [[nodiscard]] int best_for(const TracedTracks& window, const Start& start) const;
  [[nodiscard]] Event event_of(const Found& found, std::int64_t window) const;

  WindowGrid grid_;
  EventSettings settings_;
  BeamSpot spot_;
  float target_z_;
  float best_clock_;  ///< The largest time error of the stations where that is least.
  HitDelays delays_;
  OverlapFit overlap_;
  std::int64_t zero_ns_ = 0;  ///< A time in the window.
  std::vector<Start> starts_, sharp_;
  std::vector<Departure<float>> departures_;
  std::vector<Found> found_;
  std::vector<std::int32_t> index_of_found_;
};

}  // namespace fles
