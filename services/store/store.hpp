#pragma once

#include <cstdint>

#include "services/config/config.hpp"

namespace fles::farm {

/// Writes the result of each slice that it is sent once, and acknowledges it when it is on the disk.
void run_store(const Config& config, std::uint32_t id);

}  // namespace fles::farm
