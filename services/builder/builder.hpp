#pragma once

#include <cstdint>

#include "services/config/config.hpp"

namespace fles::farm {

/// Gathers the sources' microslices into slices, serves them to workers, and keeps each until its result is durable.
void run_builder(const Config& config, std::uint32_t id);

}  // namespace fles::farm
