#pragma once

#include "reco/data/events.hpp"
#include "reco/data/identities.hpp"
#include "reco/data/tracks.hpp"

namespace fles {

/// Removes the identities of all but the tracks of selected events, and the rings that are not of such a track or of
/// such an event's time. `events` has only the selected events, but an `event_of_track` for all tracks.
void keep_identities(const Tracks& tracks, const Events& events, Identities& all);

}  // namespace fles
