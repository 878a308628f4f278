#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace fles {

struct Channel;

inline constexpr std::array kTrackCountBounds{5.0,   10.0,  20.0,  50.0,  100.0, 150.0, 200.0,
                                              300.0, 400.0, 500.0, 600.0, 800.0, 1000.0};
inline constexpr std::array kChi2Bounds{0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0, 5.0, 10.0};
inline constexpr std::array kVertexBoundsCm{-1.0,  -0.5, -0.2, -0.1, -0.05, -0.02, -0.01, -0.005, 0.0,
                                            0.005, 0.01, 0.02, 0.05, 0.1,   0.2,   0.5,   1.0};
inline constexpr std::size_t kMassBins = 70;

struct MassWindow {
  double least, most;
};

/// The narrowest that a channel's cuts allow.
[[nodiscard]] MassWindow mass_window(const Channel& channel);

/// They cut the window into equal bins, which are numbered from 1.
[[nodiscard]] std::vector<double> mass_bounds(MassWindow window);

/// Bin `i` has the values up to and including bound `i`, and one more bin has all the larger ones.
struct Histogram {
  std::vector<std::uint64_t> counts{};  ///< Without the empty bins at the end.
  double sum = 0;                       ///< Of the finite values, each kept within 16384 of zero.
  double sum_of_squares = 0;

  friend bool operator==(const Histogram&, const Histogram&) = default;
};

/// What a slice says about the state of detector and beam. It is of all that was found, whether or not that is kept.
struct Quality {
  std::vector<std::uint64_t> hits_by_station{};
  Histogram track_chi2_per_ndf{};
  Histogram tracks_per_event{};
  Histogram vertex_x{}, vertex_y{}, vertex_z{};  ///< From the target.
  std::vector<Histogram> masses{};               ///< By channel.
  /// Hits that came at once on many stations, as those of collisions do. Unlike tracks, they need no right setup.
  /// Flagged windows are left out.
  std::uint64_t collision_hits = 0;
  /// With six hits, or with hits on three quarters of the stations that the collisions of their window have reached.
  std::uint64_t long_tracks = 0;
  /// Those of a user's analysis, without sums. Bin 0 has what lies below the range, and a bin includes its lower edge.
  std::vector<Histogram> user{};

  Quality& operator+=(const Quality& other);
  friend bool operator==(const Quality&, const Quality&) = default;
};

/// Whether there are too few tracks for the setup to be that of the data. Digis that are read wrongly make many fake
/// hits, and those make short tracks by chance, so only long ones count for them. deploy/prometheus/alerts.yml has the
/// same rule.
[[nodiscard]] constexpr bool lacks_tracks(std::uint64_t collision_hits, std::uint64_t tracks) {
  constexpr std::uint64_t kLeastHits = 20'000;
  constexpr std::uint64_t kMostHitsPerTrack = 300;
  return collision_hits >= kLeastHits && collision_hits > kMostHitsPerTrack * tracks;
}

}  // namespace fles
