#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/data/time.hpp"

namespace fles {

/// Hits without times are given some: the event with index `i` has the slot [i, i + 1) * slot_ns to itself. This
/// leads from a stretch of those times back to the event numbers of the input.
struct InputEvents {
  std::int64_t slot_ns = 0;  ///< Zero if the input has times of its own.
  std::int64_t first = 0;    ///< The index of `numbers[0]`.
  std::vector<std::uint64_t> numbers{};

  [[nodiscard]] bool in_use() const { return slot_ns > 0; }
  [[nodiscard]] std::int64_t index_at(std::int64_t ns) const { return ns / slot_ns; }
  [[nodiscard]] std::uint64_t number_at(std::int64_t ns) const {
    return numbers.at(static_cast<std::size_t>(std::max(std::min(index_at(ns), end() - 1) - first, std::int64_t{0})));
  }

  /// Those that have a part in `range`.
  [[nodiscard]] InputEvents within(TimeRange range) const {
    if (!in_use()) return {};
    const std::int64_t from = std::clamp(index_at(range.begin_ns), first, end());
    const std::int64_t to = std::clamp(index_at(range.end_ns) + 1, from, end());
    return {slot_ns, from, {numbers.begin() + (from - first), numbers.begin() + (to - first)}};
  }

  /// Adds a stretch that starts within this one or right behind it.
  void extend(const InputEvents& later) {
    if (later.first < first || later.first > end()) throw std::invalid_argument("some input events have no number");
    slot_ns = later.slot_ns;
    numbers.resize(static_cast<std::size_t>(std::max(end(), later.end()) - first));
    std::ranges::copy(later.numbers, numbers.begin() + (later.first - first));
  }

  /// Events may each number their clusters from zero, but hits of two events must not compete. This marks a hit's
  /// clusters with the event's index, in bits that are seldom used. A second call takes the mark off.
  static void toggle_cluster_mark(Hit& hit, std::int64_t index) {
    constexpr int kMarkBits = 13;  // More events than the longest window holds.
    const std::int64_t mark = (index % (1 << kMarkBits)) << (63 - kMarkBits);
    if (hit.front > kNoCluster) hit.front ^= mark;
    if (hit.back > kNoCluster) hit.back ^= mark;
  }

 private:
  [[nodiscard]] std::int64_t end() const { return first + std::ssize(numbers); }
};

}  // namespace fles
