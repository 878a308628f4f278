#pragma once

#include "cli/commands.hpp"

namespace fles::cli {

void add_plan_command(CLI::App& program);

}  // namespace fles::cli
