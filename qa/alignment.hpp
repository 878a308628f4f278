#pragma once

#include <filesystem>

#include "calib/aligner.hpp"
#include "qa/report.hpp"

namespace fles::qa {

/// Its notes say what the data have left undetermined.
[[nodiscard]] Report alignment_report(const calib::Calibration& calibration, const std::filesystem::path& folder);

}  // namespace fles::qa
