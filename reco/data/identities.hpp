#pragma once

#include <cstdint>
#include <span>

#include "reco/data/column.hpp"
#include "reco/data/species.hpp"
#include "reco/data/time.hpp"

namespace fles {

/// A Cherenkov ring, in the coordinates of the RICH's hits. As for a track, `window * kTrackIdsPerWindow + index` names
/// it. It has no padding.
struct Ring {
  std::int64_t window;
  std::uint64_t first_hit;  ///< Where its hits start in Rings::hit_ids.
  std::uint32_t index;
  std::uint32_t hit_count;
  std::int64_t time_ns;  ///< The mean of its hits.
  float time_fraction;
  float x, y, radius;  ///< Of the circle fit.
  float a, b, phi;     ///< Of the ellipse fit: the half axes, `a >= b`, and the angle from x to the longer one in rad.
  float spread;        ///< The root mean square distance of its hits from the ellipse.

  [[nodiscard]] Time time() const { return {time_ns, time_fraction}; }
  friend bool operator==(const Ring&, const Ring&) = default;
};

struct Rings {
  Column<Ring> rings;  ///< In order of window and index.
  Column<std::uint64_t> hit_ids;

  [[nodiscard]] std::span<const std::uint64_t> hits_of(const Ring& ring) const {
    return {hit_ids.data() + ring.first_hit, ring.hit_count};
  }
  friend bool operator==(const Rings&, const Rings&) = default;
};

inline constexpr std::int32_t kNoRing = -1;

/// What the detectors behind the tracker saw of one track. The values of a detector without a hit are zero. It has no
/// padding.
struct Identity {
  std::uint64_t first_hit;  ///< Where its MuCh, TRD and TOF hits start in Identities::hit_ids.
  std::uint8_t much_hits, trd_hits, tof_hits;
  std::uint8_t much_layers;  ///< The live MuCh layers that its path crosses, as far as a muon of its momentum gets.
  std::int32_t ring;         ///< Ring::index in the track's window, or kNoRing.
  float much_chi2, trd_chi2, tof_chi2;  ///< Of those hits' positions and times.
  float trd_electron;                   ///< L(e) / (L(e) + L(pi)) of the deposits.
  float ring_distance;                  ///< From the reflected track to the ring's centre; cm.
  float ring_electron;                  ///< The chi2 of the ring's size, shape and place being an electron's.
  std::int64_t tof_ns;                  ///< The time of the last TOF hit.
  float tof_fraction, sigma_tof;
  float length;  ///< Along the track, from the target's plane to that hit; cm.

  // A Selector fills in the rest, since it takes the time of the collision.
  float beta, sigma_beta;    ///< Zero for a track without a TOF hit or an event.
  float mass2, sigma_mass2;  ///< For a unit charge; GeV^2.
  std::uint32_t species;     ///< Those that no detector rules out.

  [[nodiscard]] std::size_t hit_count() const { return std::size_t{much_hits} + trd_hits + tof_hits; }
  friend bool operator==(const Identity&, const Identity&) = default;
};

/// What the detectors behind the tracker add to a Tracks. Without such detectors it is empty.
struct Identities {
  Column<Identity> identities;    ///< One for each track.
  Column<std::uint64_t> hit_ids;  ///< Each track's in order of z.
  Rings rings;                    ///< Those of the slice's windows, with or without a track.
  /// Those where a budget was met, so that hits or rings may be missing. In order.
  Column<std::int64_t> flagged_windows;

  [[nodiscard]] std::span<const std::uint64_t> hits_of(const Identity& identity) const {
    return {hit_ids.data() + identity.first_hit, identity.hit_count()};
  }
  friend bool operator==(const Identities&, const Identities&) = default;
};

}  // namespace fles
