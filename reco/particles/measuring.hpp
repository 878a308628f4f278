#pragma once

#include <span>

#include "reco/particles/fitting.hpp"
#include "reco/particles/tracing.hpp"
#include "reco/particles/variables.hpp"

// Works out the variables.
namespace fles {

/// For the mass that the track's fit assumed.
[[nodiscard]] TrackValues measure_track(const VolumeView& volume, const Track& track, const Flight<float>& flight,
                                        const Crossing<float>& crossing, const Point<float>& primary);

struct DaughterView {
  const Flight<float>* flight;  ///< At its first hit, or its decay.
  const Path<float>* path;
  float z_variance;  ///< Of that place.
  float chi2_primary;
  bool is_track;
};

[[nodiscard]] Values measure_candidate(const VolumeView& volume, const Mother<float>& mother,
                                       const Produced<float>& produced, float nominal_mass,
                                       std::span<const DaughterView> daughters);

}  // namespace fles
