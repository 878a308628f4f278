#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "reco/data/column.hpp"
#include "reco/data/time.hpp"
#include "reco/data/variables.hpp"

namespace fles {

/// Sums over some of an event's primary tracks, whose azimuths at the vertex are phi.
struct QVectors {
  float tracks;
  float q1x, q1y;  ///< Of cos(phi) and sin(phi).
  float q2x, q2y;  ///< Of cos(2 phi) and sin(2 phi).

  friend bool operator==(const QVectors&, const QVectors&) = default;
};

/// A collision. As for a track, `window * kTrackIdsPerWindow + index` names it. It has no padding.
struct Event {
  std::int64_t window;  ///< It owns the event and all its tracks.
  std::uint32_t index;
  std::uint32_t flagged;   ///< 1 if it met a budget, so that it may hold several collisions or lack candidates.
  std::uint64_t triggers;  ///< A bit for each line that accepted it.
  TimeRange hit_times;     ///< Where its raw hits lie. It is within the core and halo of the window.
  std::int64_t time_ns;
  float time_fraction;
  float sigma_t;
  float x, y, z;                     ///< The primary vertex.
  std::array<float, 6> covariances;  ///< Its lower triangle, row by row.
  float chi2, ndf;                   ///< Of the vertex fit, in which tracks have weights.
  std::uint32_t tracks;
  std::uint32_t primaries;  ///< Those of them that more likely than not come from the vertex.
  std::uint32_t decays;
  std::int64_t multiplicity_class = 0;  ///< How many of Menu::multiplicity_classes lie above its `primaries`.
  QVectors backward{}, forward{};       ///< Below and above EventSettings::subevent_eta.

  [[nodiscard]] Time time() const { return {time_ns, time_fraction}; }
  [[nodiscard]] constexpr bool selected() const { return triggers != 0 || flagged != 0; }
  friend bool operator==(const Event&, const Event&) = default;
};

/// A track where it passes its event's vertex, or without an event the target's centre. The vertex is no constraint.
struct TrackAtVertex {
  float px, py, pz;          ///< For the charge and mass of its fit; GeV. Zero without a field.
  float impact_x, impact_y;  ///< By how much it misses the vertex, at the vertex's z.
  /// Of those five, with the vertex's error: the lower triangle, row by row.
  std::array<float, 15> covariances;
  float impact;  ///< The shortest distance.
  float chi2_primary;
  std::uint32_t primary;  ///< 1 if it is one of Event::primaries.

  friend bool operator==(const TrackAtVertex&, const TrackAtVertex&) = default;
};

inline constexpr std::int32_t kNoTrack = -1;

/// One of a decay's own daughters.
struct DecayDaughter {
  /// Track::index in the decay's window, or kNoTrack for a candidate. A neutral daughter has the mother's track.
  std::int32_t track;
  std::int32_t pdg;
  float px, py, pz;  ///< At the decay, as fitted.
  Values values;     ///< What the daughter's cuts saw. Those of other kinds are kUnmeasured.

  /// By bytes, as a NaN equals nothing.
  friend bool operator==(const DecayDaughter& a, const DecayDaughter& b) {
    return std::memcmp(&a, &b, sizeof a) == 0;  // NOLINT(bugprone-suspicious-memory-comparison)
  }
};

/// A candidate for a decay, fitted with no constraint on its own mass. It has no padding.
struct Decay {
  std::int64_t window;
  std::uint64_t first_track;  ///< Where its tracks start in Events::decay_tracks.
  std::uint32_t event;        ///< Event::index
  std::uint16_t channel;      ///< An index into Menu::channels.
  std::uint16_t track_count;
  std::int32_t pdg;
  std::int32_t ndf;
  float chi2;  ///< Of the daughters' vertex.
  float mass, sigma_mass;
  float x, y, z, px, py, pz;  ///< At the decay.
  float chi2_primary;         ///< Of its coming from the primary vertex; two degrees of freedom.
  /// From the primary vertex, with that as a constraint; cm.
  float decay_length, sigma_decay_length, ctau, sigma_ctau;
  std::uint64_t first_daughter = 0;  ///< Where they start in Events::daughters.
  std::uint32_t daughter_count = 0;
  std::uint32_t index = 0;  ///< Its number inside the window.
  float energy = 0;
  float primary_px = 0, primary_py = 0, primary_pz = 0;  ///< At the primary vertex's z.
  /// Of x, y, z, px, py, pz and energy: the lower triangle, row by row.
  std::array<float, 28> covariances{};
  Values values{};  ///< What the cuts saw, of the candidate and of its event.

  friend bool operator==(const Decay&, const Decay&) = default;
};

struct LineCounts {
  std::uint64_t seen = 0;      ///< Events that met the line's conditions.
  std::uint64_t accepted = 0;  ///< Those of them that its prescale let through.
  friend bool operator==(const LineCounts&, const LineCounts&) = default;
};

/// Of everything that the selection saw, whether or not it is kept.
struct SelectionCounts {
  std::uint64_t tracks = 0;
  std::uint64_t events = 0;
  std::uint64_t events_selected = 0;
  std::uint64_t events_flagged = 0;
  std::vector<LineCounts> lines{};
  /// For each channel, how many candidates were left after each of its cut_flow_steps().
  std::vector<std::vector<std::uint64_t>> cut_flows{};

  /// Adds counts of the same menu. Counts that are still empty take its shape.
  SelectionCounts& operator+=(const SelectionCounts& other);
  friend bool operator==(const SelectionCounts&, const SelectionCounts&) = default;
};

inline constexpr std::int32_t kNoEvent = -1;

/// What the selection makes of a Tracks.
struct Events {
  Column<Event> events;                 ///< In order of window and index, and so of time within a window.
  Column<std::int32_t> event_of_track;  ///< For each track, the Event::index in its own window, or kNoEvent.
  Column<Decay> decays;                 ///< In order of event and channel.
  /// Each decay's final charged tracks in the order of its daughters, as Track::index in its window.
  Column<std::uint32_t> decay_tracks;
  SelectionCounts counts;
  Column<TrackAtVertex> at_vertex{};  ///< For each track.
  Column<DecayDaughter> daughters{};

  [[nodiscard]] std::span<const DecayDaughter> daughters_of(const Decay& decay) const {
    return {daughters.data() + decay.first_daughter, decay.daughter_count};
  }
  [[nodiscard]] std::span<const std::uint32_t> tracks_of(const Decay& decay) const {
    return {decay_tracks.data() + decay.first_track, decay.track_count};
  }
  friend bool operator==(const Events&, const Events&) = default;
};

}  // namespace fles
