#pragma once

#include "cli/commands.hpp"
#include "sim/options.hpp"

namespace fles::cli {

/// Adds `--events --seed --collisions --embed --rate` and the rest of the simulator's options, in the help groups
/// "Collisions" and "Detector response"; not `--setup`, `--out` or `--threads`. What `options` holds are the defaults.
/// It must outlive the parsing.
void add_simulation_options(CLI::App& command, sim::SimulationOptions& options);

}  // namespace fles::cli
