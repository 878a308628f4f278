#pragma once

#include <cstdint>
#include <optional>

#include "services/config/config.hpp"

namespace fles::farm {

struct SchedulerOptions {
  /// It takes over this TCP socket instead of binding the configured port.
  std::optional<int> listening_descriptor{};
  bool resume = false;                 ///< It goes on with the run in the stores' files.
  bool overwrite = false;              ///< The stores remove the files of an earlier run.
  std::optional<std::uint64_t> run{};  ///< The name for a new run. Files of that name are gone on with.
};

/// Starts a run once its daemons have joined, or takes over the one that they are in. Carries messages to and from
/// scheduler::Policy, and ends the run. SIGTERM or SIGUSR1 drains it, and a second one stops it.
/// Throws RunFailed or Interrupted.
void run_scheduler(const Config& config, const SchedulerOptions& options = {});

}  // namespace fles::farm
