#pragma once

#include "reco/exec/arena.hpp"
#include "reco/exec/transfers.hpp"
#include "reco/vertexing/at_vertex.hpp"
#include "reco/vertexing/event_order.hpp"

namespace fles {

[[nodiscard]] EventModel event_model(const Setup& setup, const WindowGrid& grid, const EventSettings& chosen);
[[nodiscard]] VertexModel vertex_model(const Setup& setup, const EventSettings& settings);

/// In the executor's memory.
struct BuiltEvents {
  Event* events;  ///< With no decays or triggers yet.
  int count;
  const std::int32_t* event_of_track;  ///< Event::index, or kNoEvent.
  const int* event_row_of_track;       ///< Or kNone.
  const std::uint64_t* signatures;     ///< For each event. The lower half is the row of one of its tracks plus one.
  const TrackInCollision* membership;
};

/// Groups the tracks of whole windows into events.
class EventBuilder {
 public:
  EventBuilder(Executor& executor, const EventModel& model)
      : executor_(executor), model_(model), arena_(executor), counts_(executor) {}

  /// It waits once, for the number of events. The result lasts until the next call.
  [[nodiscard]] BuiltEvents build(const TracksAtTarget& tracks);

 private:
  struct Counts {
    int stop, windows, small_bursts, large_bursts, events;
  };

  Executor& executor_;
  EventModel model_;
  Arena arena_;
  Tally<Counts> counts_;
};

}  // namespace fles
