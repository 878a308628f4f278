#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>

#include "reco/data/losses.hpp"
#include "reco/data/time.hpp"

namespace fles::scheduler {

/// Earlier and later than any hit, with its window and halo.
inline constexpr std::int64_t kStartOfTime = -kMaxTimeNs - kMaxTimeNs / 2;
inline constexpr std::int64_t kEndOfTime = std::numeric_limits<std::int64_t>::max();

/// A daemon's number among those of its role.
using Id = std::uint32_t;

using Sources = std::set<Id>;

/// Whole windows that travel together.
struct Slice {
  std::uint64_t number = 0;  ///< Counts from 0, in order of time.
  /// Where the previous slice ended. A slice answers for the empty time before it, so a gap costs nothing.
  std::int64_t since_ns = kStartOfTime;
  TimeRange core{};
  std::uint64_t hits = 0;         ///< In the core. In a run from digis, the scheduler counts those instead.
  Sources missing{};              ///< The sources that it goes without.
  bool torn = false;              ///< A source has lost some of its hits.
  std::vector<Loss> losses{};     ///< What the input lacks in its span.
  bool estimated = false;         ///< `hits` is not exact, because a source's count reaches over an end of the core.
  std::optional<Sources> only{};  ///< Set if it needs only these sources.

  /// The spans of a run's slices follow each other without hole or overlap.
  [[nodiscard]] TimeRange span() const { return {since_ns, core.end_ns}; }
  friend bool operator==(const Slice&, const Slice&) = default;
};

}  // namespace fles::scheduler
