#pragma once

#include "services/config/config.hpp"

namespace fles::farm {

/// Serves a run's metrics and live page, until a while after its end; in a service, those of one run after another.
/// Nothing in the farm waits for it.
void run_monitor(const Config& config);

}  // namespace fles::farm
