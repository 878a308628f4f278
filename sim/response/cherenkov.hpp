#pragma once

#include <vector>

#include "reco/detector/setup.hpp"
#include "sim/response/pads.hpp"

// The light in a RICH.
namespace fles::sim {

/// Appends the signals of the photons that the camera of the layer detects, and of their cross-talk.
void collect_light(const Radiant& radiant, const Setup& setup, std::uint32_t layer, const ResponseOptions& options,
                   Random& random, std::vector<PadSignal>& signals);

}  // namespace fles::sim
