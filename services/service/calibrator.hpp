#pragma once

#include "services/config/config.hpp"

namespace fles::farm {

/// For one run of a service: whenever a calibration is due, it takes a sample of slices from the builders, aligns with
/// it, and proposes the result to the scheduler. The run never waits for it.
void run_calibrator(const Config& config);

}  // namespace fles::farm
