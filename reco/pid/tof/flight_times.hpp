#pragma once

#include <array>
#include <span>
#include <vector>

#include "reco/data/events.hpp"
#include "reco/data/identities.hpp"
#include "reco/data/stable.hpp"
#include "reco/data/tracks.hpp"
#include "reco/detector/setup.hpp"

namespace fles {

/// The radiation lengths whose loss of energy separates a track's mean momentum on its way to the TOF from that in the
/// middle of the tracker. Absorbers do not count, since only muons pass them.
[[nodiscard]] float material_of_flight(const Setup& setup);

/// Turns TOF hits into velocities and masses. The tracker knows a collision's time only to some tenths of a nanosecond,
/// so the TOF hits of its tracks fix the start first, together with the shares of the species among them.
class FlightTimes {
 public:
  /// `sigmas` is SpeciesSettings::tof_sigmas, and `material` is material_of_flight().
  FlightTimes(float sigmas, float material) : sigmas_(sigmas), material_(material) {}

  /// Sets beta, mass2 and their errors, and `species` to those that fit both the time and the track's dE/dx. A time
  /// that fits none of them rules nothing out, since its hit is then most likely another's. `event_of_track` has
  /// indices into `events`, or kNone.
  void measure(std::span<const Track> tracks, std::span<const int> event_of_track, std::span<const Event> events,
               std::span<Identity> identities);

 private:
  template <class T>
  using BySpecies = std::array<T, kStable.size()>;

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
    double inverse_p, inverse_p_variance;  ///< For a unit charge, in the middle of the tracker.
    float material, units;
    bool positive;
    std::uint32_t allowed;  ///< Species.
    BySpecies<Estimate> departures{};
    Sum vote{};  ///< On the start.

    /// On the whole way, if it has this mass for each unit of charge.
    [[nodiscard]] double mean_inverse_p(double mass, float charge) const;
    [[nodiscard]] Estimate departure(const Stable& kind) const;
    /// Adds to `counts` the probability that it is of each species.
    void vote_near(const Estimate& start, const BySpecies<double>& shares, BySpecies<double>& counts);
  };

  void measure_event(const Event& event, std::span<Arrival> arrivals, std::span<Identity> identities) const;
  void identify(const Arrival& arrival, const Estimate& start, Identity& identity) const;

  float sigmas_, material_;
  std::vector<Arrival> arrivals_;
};

}  // namespace fles
