#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/data/input_events.hpp"
#include "reco/detector/setup.hpp"

namespace fles::io {

/// Gives times to hits that have none, so that several events share a window and yet no track can join two of them.
class EventPacker {
 public:
  explicit EventPacker(const Setup& setup);

  /// An event's index counts the events that were met before it.
  [[nodiscard]] std::int64_t index_of(std::uint64_t number);
  /// Sets the hit's time and its error, and marks its clusters.
  void place(Hit& hit, std::int64_t index) const;

  /// Whether the numbers have never fallen.
  [[nodiscard]] bool in_order() const { return indices_.empty(); }
  /// Gives the events new indices, in the order of their numbers. No event may follow.
  void renumber();
  /// Call it once for each hit that was placed before that.
  void move_to_new_index(Hit& hit) const;

  [[nodiscard]] const InputEvents& events() const { return events_; }

 private:
  InputEvents events_;
  std::array<double, 3> target_;
  float dt_;
  std::unordered_map<std::uint64_t, std::int64_t> indices_;  ///< By number. Not needed while they rise.
  std::vector<std::int64_t> new_index_;                      ///< By the old one. Empty if they are the same.
};

}  // namespace fles::io
