#pragma once

#include <variant>

#include "reco/backends/downstream_launch.hpp"
#include "reco/downstream/departing.hpp"
#include "reco/downstream/searching.hpp"

namespace fles {

/// Every stage of following tracks behind the tracker. So far only CPUs run them.
struct DownstreamStage {
  std::variant<downstream::Depart, downstream::Advance, downstream::MeasureDensities, downstream::AimSearches,
               downstream::ListHits, downstream::WeighHits>
      which;
};

/// Runs them at once, on the calling thread.
struct DownstreamRunner {
  FollowCode follow;

  /// Returns whether the stage's list, if it makes one, had room.
  template <class S>
  bool operator()(const S& stage, std::size_t items) const {
    const auto end = static_cast<int>(items);
    int stop = 0;
    follow({stage}, {{nullptr, &end}, end, &stop});
    return stop == 0;
  }
};

}  // namespace fles
