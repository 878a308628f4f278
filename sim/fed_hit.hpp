#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <vector>

#include "reco/data/hits.hpp"

namespace fles::sim {

/// A hit with the particles that made it, in order: on strips, those that fed both of its clusters. A fake has none,
/// nor has noise or a hit of a parametrised shower.
struct FedHit {
  Hit hit;
  std::vector<std::int64_t> particles{};
};

/// `from` is in order of time.
inline void move_hits_before(std::int64_t end_ns, std::vector<FedHit>& from, std::vector<FedHit>& to) {
  const auto end = std::ranges::partition_point(from, [&](const FedHit& fed) { return fed.hit.time.ns < end_ns; });
  std::move(from.begin(), end, std::back_inserter(to));
  from.erase(from.begin(), end);
}

}  // namespace fles::sim
