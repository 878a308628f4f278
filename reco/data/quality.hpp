#pragma once

#include <cstdint>
#include <vector>

namespace fles {

/// Bin `i` has the values up to and including bound `i`, and one more bin has all the larger ones.
struct Histogram {
  std::vector<std::uint64_t> counts{};  ///< Empty without entries.
  double sum = 0;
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
  std::uint64_t collision_hits = 0;

  Quality& operator+=(const Quality& other);
  friend bool operator==(const Quality&, const Quality&) = default;
};

}  // namespace fles
