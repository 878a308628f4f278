#pragma once

#include "proto/results.pb.h"
#include "reco/data/input_events.hpp"
#include "reco/data/time.hpp"

namespace fles::proto {

[[nodiscard]] inline Range encode(TimeRange range) {
  Range message;
  message.set_begin_ns(range.begin_ns);
  message.set_end_ns(range.end_ns);
  return message;
}

[[nodiscard]] inline Grid encode(WindowGrid grid) {
  Grid message;
  message.set_length_ns(grid.length_ns);
  message.set_halo_ns(grid.halo_ns);
  return message;
}

[[nodiscard]] inline EventNumbers encode(const InputEvents& events) {
  EventNumbers message;
  message.set_slot_ns(events.slot_ns);
  message.set_first(events.first);
  message.mutable_numbers()->Add(events.numbers.begin(), events.numbers.end());
  return message;
}

[[nodiscard]] inline InputEvents decode(const EventNumbers& events) {
  return {events.slot_ns(), events.first(), {events.numbers().begin(), events.numbers().end()}};
}
[[nodiscard]] inline TimeRange decode(const Range& range) { return {range.begin_ns(), range.end_ns()}; }
[[nodiscard]] inline WindowGrid decode(const Grid& grid) { return {grid.length_ns(), grid.halo_ns()}; }

}  // namespace fles::proto
