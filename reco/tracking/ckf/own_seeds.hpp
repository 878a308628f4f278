#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/tracks.hpp"
#include "reco/detector/setup.hpp"
#include "reco/tracking/ckf/links.hpp"

namespace fles {

/// A user's seeds, each moved to the first station that it comes to, and in order of time.
class OwnSeeds {
 public:
  /// Throws std::invalid_argument, naming the seed, for the first that cannot be followed.
  OwnSeeds(const Setup& setup, const Settings& settings, const WindowGrid& grid, std::span<const TrackState> seeds,
           const SeedOptions& how);

  struct Timed {
    std::int64_t time_ns;  ///< The filter's time counts from this.
    Seed seed;             ///< Without its window and its origin of time.
  };

  [[nodiscard]] std::span<const Timed> within(TimeRange range) const;

  SeedOptions options;

 private:
  std::vector<Timed> seeds_;
};

}  // namespace fles
