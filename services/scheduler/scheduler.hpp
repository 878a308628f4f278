#pragma once

#include <optional>

#include "services/config/config.hpp"

namespace fles::farm {

/// Starts a run once its daemons have joined, carries messages to and from scheduler::Policy, and ends the run.
/// With `listening_descriptor`, it takes over that TCP socket instead of binding the configured port.
void run_scheduler(const Config& config, std::optional<int> listening_descriptor);

}  // namespace fles::farm
