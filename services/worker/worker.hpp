#pragma once

#include <cstdint>
#include <optional>

#include "services/config/config.hpp"

namespace fles::farm {

/// Reconstructs the slices that the scheduler assigns, and sends the results to the stores.
/// One thread fetches and unpacks a slice, while a second tracks the one before and a third selects.
/// Without an id, the scheduler gives one. SIGTERM and SIGUSR1 make it finish its slices and leave.
void run_worker(const Config& config, std::optional<std::uint32_t> id);

}  // namespace fles::farm
