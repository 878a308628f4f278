#pragma once

#include <vector>

#include "reco/detector/setup.hpp"
#include "sim/response/pads.hpp"

// The light in a RICH.
namespace fles::sim {

/// Appends the signals of the photons that the camera of the layer detects, and of their cross-talk.
void collect_light(const CherenkovSegment& segment, const Setup& setup, std::uint32_t layer,
                   const ResponseOptions& options, Random& random, std::vector<PadSignal>& signals);

/// Appends the parametrised scattered light that comes with a charged particle's entry. It is of no particle.
void collect_glow(const Passage& entry, const Downstream& downstream, const ResponseOptions& options, Random& random,
                  std::vector<PadSignal>& signals);

/// Even over both cameras.
[[nodiscard]] Point anywhere_on_camera(const Optics& optics, Random& random);

}  // namespace fles::sim
