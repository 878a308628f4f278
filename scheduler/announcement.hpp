#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "reco/data/losses.hpp"

namespace fles::scheduler {

/// About the most of one announcement or slice, which keeps their messages small.
inline constexpr std::size_t kMostLosses = 1 << 15;

/// The first and the last of these windows have hits.
struct WindowCount {
  std::int64_t window;
  std::uint64_t hits;
  std::int64_t windows = 1;
};

/// What a source has taken in between two times.
struct Announcement {
  std::int64_t since_ns;
  std::int64_t complete_until_ns;      ///< kEndOfTime ends the source's input.
  std::vector<WindowCount> counts{};   ///< In order of time. A window may go on in the next announcement.
  std::vector<TimeRange> gaps{};       ///< It has lost its hits of these times.
  std::vector<Loss> losses{};          ///< What its input lacks.
  std::vector<std::int64_t> marks{};   ///< Times that the slices must cover although they may have no hit.
  std::vector<std::int64_t> starts{};  ///< Of timeslices, if slices are to follow those.
};

}  // namespace fles::scheduler
