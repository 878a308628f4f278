#pragma once

#include "services/config/config.hpp"

namespace fles::farm {

/// What becomes of the run whose store files are in the output folder.
enum class EarlierRun { kMoveAside, kResume, kOverwrite };

/// Runs a whole farm as child processes on free loopback ports, shows its progress, and exports its result.
/// It restarts a child that dies. SIGUSR1 drains the run. However it ends, no child is left. Throws Interrupted, or
/// the cause of the failure.
///
/// Unless `config` says how many threads a worker has, the workers share the cores.
/// `monitor` takes the place of its table: by default a free port, and no lingering.
void run_local_farm(Config config, EarlierRun earlier = EarlierRun::kMoveAside,
                    const Config::Monitor& monitor = {.port = 0, .linger_s = 0});

}  // namespace fles::farm
