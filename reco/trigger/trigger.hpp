#pragma once

#include <span>

#include "reco/kfparticle/decay_finder.hpp"
#include "reco/trigger/program.hpp"

namespace fles {

/// Sets the event's trigger bits from its stored candidates, and counts it.
void decide(std::span<const Condition> conditions, std::span<const DecayCandidate* const> candidates, Event& event,
            SelectionCounts& counts);

}  // namespace fles
