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
  /// Moves the events, and all placed `hits`, into the order of their numbers. No event may follow.
  void put_in_order(Hits& hits);

  [[nodiscard]] const InputEvents& events() const { return events_; }

 private:
  InputEvents events_;
  std::array<double, 3> target_;
  float dt_;
  std::unordered_map<std::uint64_t, std::int64_t> indices_;  ///< By number. Not needed while they rise.
};

}  // namespace fles::io
