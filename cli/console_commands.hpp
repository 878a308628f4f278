#pragma once

#include "cli/commands.hpp"

namespace fles::cli {

/// Adds `fles status` and `fles ctl`.
void add_console_commands(CLI::App& program);

}  // namespace fles::cli
