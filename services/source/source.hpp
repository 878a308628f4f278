#pragma once

#include <cstdint>

#include "services/config/config.hpp"

namespace fles::farm {

/// Reads the hits or digis of the stations `id`, `id + sources`, ... as microslices, as far as the scheduler gives
/// credit. Serves them to builders, and keeps each until all results that depend on it are durable.
void run_source(const Config& config, std::uint32_t id);

}  // namespace fles::farm
