#pragma once

#include <cstdint>

#include "services/config/config.hpp"

namespace fles::farm {

/// Writes each of its slices' results once, and acknowledges it when it is on the disk.
void run_store(const Config& config, std::uint32_t id);

}  // namespace fles::farm
