#pragma once

#include "cli/commands.hpp"

namespace fles::cli {

/// Adds `farm`, `demo`, `export` and one subcommand for each daemon.
void add_farm_commands(CLI::App& program);

}  // namespace fles::cli
