#pragma once

#include <algorithm>
#include <cstdint>
#include <random>

#include "reco/data/hits.hpp"

// Ways to make one table of hits from another.
namespace fles::test {

template <class Keep>
Hits filtered(const Hits& hits, const Keep& keep) {
  Hits kept;
  for (std::size_t row = 0; row < hits.size(); ++row) {
    if (keep(hits[row])) kept.push_back(hits[row]);
  }
  return kept;
}

inline Hits within(const Hits& hits, TimeRange range) {
  return filtered(hits, [range](const Hit& hit) { return range.contains(hit.time.ns); });
}

inline Hits shuffled(Hits hits, unsigned seed) {
  Hits::for_each_column([seed](auto& column) { std::shuffle(column.begin(), column.end(), std::mt19937(seed)); }, hits);
  return hits;
}

/// The hits after `change(hit)`.
template <class Change>
Hits changed(const Hits& hits, const Change& change) {
  Hits result;
  for (std::size_t row = 0; row < hits.size(); ++row) {
    Hit hit = hits[row];
    change(hit);
    result.push_back(hit);
  }
  return result;
}

inline Hits delayed(const Hits& hits, std::int64_t ns) {
  return changed(hits, [ns](Hit& hit) { hit.time.ns += ns; });
}

}  // namespace fles::test
