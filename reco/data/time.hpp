#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <vector>

namespace fles {

/// Times lie within this many nanoseconds of zero (146 years), which leaves room to add and subtract them.
inline constexpr std::int64_t kMaxTimeNs = std::int64_t{1} << 62;

/// The ids of hits, tracks and events are unique within any time of this length, so no run may last longer.
inline constexpr std::int64_t kLongestRunNs = std::int64_t{30} * 86'400 * 1'000'000'000;

/// A moment: whole nanoseconds since the epoch, plus a fraction in [0, 1).
struct Time {
  std::int64_t ns;
  float fraction;

  friend bool operator==(const Time&, const Time&) = default;
  friend std::partial_ordering operator<=>(const Time&, const Time&) = default;
};

/// The half-open interval [begin_ns, end_ns).
struct TimeRange {
  std::int64_t begin_ns;
  std::int64_t end_ns;

  [[nodiscard]] constexpr bool contains(std::int64_t ns) const { return begin_ns <= ns && ns < end_ns; }
  friend bool operator==(const TimeRange&, const TimeRange&) = default;
};

/// The same times as ranges in order that do not touch.
[[nodiscard]] inline std::vector<TimeRange> union_of(std::vector<TimeRange> ranges) {
  std::ranges::sort(ranges, {}, &TimeRange::begin_ns);
  std::vector<TimeRange> joined;
  for (const TimeRange range : ranges) {
    if (joined.empty() || joined.back().end_ns < range.begin_ns) joined.push_back(range);
    joined.back().end_ns = std::max(joined.back().end_ns, range.end_ns);
  }
  return joined;
}

/// The absolute time grid of reconstruction. Window `i` has the core [i * length, (i + 1) * length), and its
/// tracks are a pure function of the hits in that core and within `halo_ns` of it. It owns the tracks between two
/// borders, each of which lies in the longest pause near an end of the core, so that no collision is cut.
struct WindowGrid {
  std::int64_t length_ns;
  std::int64_t halo_ns;      ///< The reach plus the margin plus the tail.
  std::int64_t tail_ns = 0;  ///< What only the detectors behind the tracker need.

  /// How far a border may lie from the end of a core.
  [[nodiscard]] constexpr std::int64_t reach_ns() const { return length_ns / 8; }
  /// How far the tracker looks beyond a window's borders, which is as long as a track can last.
  [[nodiscard]] constexpr std::int64_t margin_ns() const { return halo_ns - reach_ns() - tail_ns; }

  [[nodiscard]] constexpr std::int64_t window_at(std::int64_t ns) const {
    return ns / length_ns - (ns % length_ns < 0 ? 1 : 0);
  }
  [[nodiscard]] constexpr TimeRange core(std::int64_t window) const {
    return {window * length_ns, (window + 1) * length_ns};
  }
  /// The start of the first window that does not begin before `ns`.
  [[nodiscard]] constexpr std::int64_t start_from(std::int64_t ns) const { return core(window_at(ns - 1)).end_ns; }
  [[nodiscard]] constexpr TimeRange with_halo(TimeRange core) const {
    return {core.begin_ns - halo_ns, core.end_ns + halo_ns};
  }
  /// The shortest whole number of windows, at least one, that lasts `ns`; in nanoseconds.
  [[nodiscard]] std::int64_t round_up(std::int64_t ns) const {
    return ns <= length_ns ? length_ns : (window_at(ns - 1) + 1) * length_ns;
  }
};

}  // namespace fles
