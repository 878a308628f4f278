#pragma once

#include <string>
#include <vector>

#include "services/launcher/child.hpp"

namespace fles::farm {

/// A subcommand of this very program.
[[nodiscard]] Child::Command subcommand(std::vector<std::string> arguments);

/// Why one that has ended has failed: its own last words if it had any.
[[nodiscard]] std::string cause_of_death(const std::string& name, const Child& child);

}  // namespace fles::farm
