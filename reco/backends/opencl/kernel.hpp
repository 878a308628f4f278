#pragma once

#include <string>

#include "reco/detector/model.hpp"
#include "reco/settings.hpp"

namespace fles::opencl {

/// OpenCL C for TrackFit in this detector, one track a work item:
///
///     kernel void fit(stations, field, hits_from_none, slots, hints, out, int tracks)
///
/// `hits_from_none` starts with the Measurement at kNone, and `out` gets a FittedTrack for each track.
[[nodiscard]] std::string print_fit_kernel(const DetectorModel& model, const FitSettings& settings);

}  // namespace fles::opencl
