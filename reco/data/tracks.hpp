#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "reco/data/column.hpp"
#include "reco/data/species.hpp"
#include "reco/data/time.hpp"

namespace fles {

/// The components of a track state: position (cm), slopes dx/dz and dy/dz, charge over momentum (1/GeV), time (ns).
enum Parameter : int { kX, kY, kTx, kTy, kQp, kT };
inline constexpr int kParameters = 6;

/// Away from the target, or towards it.
enum class Direction : int { kOutward = 1, kInward = -1 };

/// A track's parameters at one z, with their covariance.
struct TrackState {
  float z, x, y, tx, ty, qp;
  /// The lower triangle, row by row, in the order of Parameter.
  std::array<float, kParameters*(kParameters + 1) / 2> covariances;
  float time_fraction;
  std::int64_t time_ns;

  [[nodiscard]] Time time() const { return {time_ns, time_fraction}; }
  [[nodiscard]] float covariance(Parameter a, Parameter b) const {
    return covariances[static_cast<std::size_t>(a < b ? b * (b + 1) / 2 + a : a * (a + 1) / 2 + b)];
  }
  friend bool operator==(const TrackState&, const TrackState&) = default;
};

/// No window has this many tracks, so `window * kTrackIdsPerWindow + index`, modulo 2^64, names a track.
inline constexpr std::int64_t kTrackIdsPerWindow = 10'000'000;

/// A fitted track. It has no padding, so it can be copied and hashed as bytes.
struct Track {
  std::int64_t window;      ///< The window that owns the track.
  std::uint64_t first_hit;  ///< Where its hits start in Tracks::hit_ids.
  std::uint32_t index;      ///< Its number inside the window.
  std::uint16_t hit_count;
  std::uint16_t momentum_measured;  ///< 0 where there is no field along the track: qp is then 0, with a prior's error.
  float chi2;
  std::int32_t ndf;
  TrackState first;        ///< At the first hit.
  TrackState last;         ///< At the last hit.
  float dedx, sigma_dedx;  ///< Its energy loss in the strip sensors; MeV/cm. Zero if its hits have no deposits.
  float mass;              ///< That it was fitted with; GeV.
  std::int16_t charge;     ///< Likewise, in units of e. `qp` is this over the momentum.
  std::uint16_t species;   ///< The Species that are not ruled out. Zero counts as kUnidentified.
  /// Twice the logarithm of the odds that a particle, and not chance, lined up its hits. A Fitter gives 0.
  float score;
  std::uint32_t pass;      ///< The finder's, from 0.
  std::uint64_t stations;  ///< A bit for each one on which it has a hit.

  friend bool operator==(const Track&, const Track&) = default;
};

/// A window that was too crowded to be searched in full. Its tracks are valid, but some may be missing.
struct FlaggedWindow {
  std::int64_t window;
  friend bool operator==(const FlaggedWindow&, const FlaggedWindow&) = default;
};

/// The tracks of consecutive windows, in order of window and index.
struct Tracks {
  Column<Track> tracks;
  Column<std::uint64_t> hit_ids;  ///< Each track's hits in order of z.
  Column<FlaggedWindow> flagged;
  std::uint64_t windows = 0;      ///< Windows with a hit in their core.
  std::uint64_t hits = 0;         ///< Hits in those cores.
  std::uint64_t hits_masked = 0;  ///< Those of them that the setup masks.
  Column<std::uint32_t> seeds{};  ///< After Reconstructor::follow(), the number of each track's seed. Otherwise empty.

  [[nodiscard]] std::span<const std::uint64_t> hits_of(const Track& track) const {
    return {hit_ids.data() + track.first_hit, track.hit_count};
  }
  friend bool operator==(const Tracks&, const Tracks&) = default;
};

}  // namespace fles
