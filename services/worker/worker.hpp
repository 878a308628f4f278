#pragma once

#include <cstdint>

#include "services/config/config.hpp"

namespace fles::farm {

/// Reconstructs the slices that the scheduler assigns, and sends the results to the stores.
/// One thread fetches and unpacks a slice, while a second tracks the one before and a third selects.
void run_worker(const Config& config, std::uint32_t id);

}  // namespace fles::farm
