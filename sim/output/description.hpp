#pragma once

#include <string>

#include "sim/output/set_folder.hpp"

namespace fles::sim {

/// The text of simulation.json.
[[nodiscard]] std::string describe_set(const SimulationOptions& options, const SetFormats& formats,
                                       const SetCounts& counts);

}  // namespace fles::sim
