#pragma once

#include "calib/beam_spot.hpp"
#include "calib/channels.hpp"
#include "calib/residuals.hpp"
#include "qa/report.hpp"

// Figures and plots of the detector that need no truth.
namespace fles::qa {

/// A table of the stations, and plots by station and by sensor. With `before`, they compare two alignments.
void add_residuals(const calib::ResidualSurvey& survey, const calib::ResidualSurvey* before, Report& report);
void add_occupancy(const calib::ResidualSurvey& survey, Report& report);
void add_channels(const calib::ChannelCounts& counts, const std::vector<calib::BadChannel>& bad, Report& report);
void add_beam_spot(const calib::BeamSpot& spot, Report& report);

}  // namespace fles::qa
