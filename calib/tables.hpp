#pragma once

#include <string>

#include "calib/aligner.hpp"

// The CSV tables of an alignment. docs/reference/alignment.md has their columns.
namespace fles::calib {

/// A row for each sensor, with the whole of its constants. Without sensors, a row for each station.
[[nodiscard]] std::string alignment_table(const Calibration& calibration);
/// A row for each station, ladder and sensor.
[[nodiscard]] std::string parts_table(const Calibration& calibration);
[[nodiscard]] std::string channels_table(const std::vector<BadChannel>& channels);
/// The sums of each sensor, or of each station that has none.
[[nodiscard]] std::string survey_table(const ResidualSurvey& survey);

}  // namespace fles::calib
