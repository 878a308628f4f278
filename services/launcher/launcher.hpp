#pragma once

#include "services/config/config.hpp"

namespace fles::farm {

/// Runs a whole farm as child processes on free loopback ports, shows its progress, and exports its result.
/// However it ends, no child is left. Throws Interrupted, or the cause of the first failure.
///
/// Unless `config` says how many threads a worker has, the workers share the cores.
void run_local_farm(Config config);

}  // namespace fles::farm
