#pragma once

#include <span>

#include "reco/data/variables.hpp"
#include "reco/kfparticle/fitting.hpp"
#include "reco/kfparticle/tracing.hpp"

// Works out the variables.
namespace fles {

/// For the mass that the track's fit assumed.
[[nodiscard]] TrackValues measure_track(const VolumeView& volume, const Track& track,
                                        const TrackParameters<float>& flight, const Crossing<float>& crossing,
                                        const Point<float>& primary);

struct DaughterView {
  const TrackParameters<float>* flight;  ///< At its first hit, or its decay.
  const Path<float>* path;
  float z_variance;  ///< Of that place.
  float chi2_primary;
  bool is_track;
};

[[nodiscard]] Values measure_candidate(const VolumeView& volume, const Mother<float>& mother,
                                       const Produced<float>& produced, float nominal_mass,
                                       std::span<const DaughterView> daughters);

}  // namespace fles
