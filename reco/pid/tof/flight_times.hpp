#pragma once

#include <span>
#include <vector>

#include "reco/data/events.hpp"
#include "reco/data/identities.hpp"
#include "reco/data/tracks.hpp"

namespace fles {

/// Turns TOF hits into velocities and masses. The tracker knows a collision's time only to some tenths of a nanosecond,
/// so the TOF hits of its tracks fix the start first.
class FlightTimes {
 public:
  /// `sigmas` is SpeciesSettings::tof_sigmas.
  explicit FlightTimes(float sigmas) : sigmas_(sigmas) {}

  /// Sets beta, mass2 and their errors, and `species` to those that fit the time. A track whose time fits none is left
  /// unidentified, since its hit is then most likely another's. `event_of_track` has indices into `events`, or kNone.
  void measure(std::span<const Track> tracks, std::span<const int> event_of_track, std::span<const Event> events,
               std::span<Identity> identities);

 private:
  /// A time in ns after the event's, as the tracker gives that.
  struct Estimate {
    double t, variance;
  };
  /// A weighted mean in the making.
  struct Sum {
    double weight = 0, moment = 0;
    [[nodiscard]] Estimate mean() const { return {moment / weight, 1 / weight}; }
  };
  struct Arrival {
    int track, event;
    double t, t_variance;  ///< Of its TOF hit.
    double light_time;
    double inverse_p, inverse_p_variance;  ///< For a unit charge.
    bool positive;
    Sum vote{};  ///< On the start.

    /// When it left, if it has this mass for each unit of charge.
    [[nodiscard]] Estimate departure(double mass) const;
    void vote_near(const Estimate& start);
  };

  void measure_event(const Event& event, std::span<Arrival> arrivals, std::span<Identity> identities) const;
  void identify(const Arrival& arrival, const Estimate& start, Identity& identity) const;

  float sigmas_;
  std::vector<Arrival> arrivals_;
};

}  // namespace fles
