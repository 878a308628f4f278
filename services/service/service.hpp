#pragma once

#include <functional>

#include "services/scheduler/scheduler.hpp"

namespace fles::farm {

/// The scheduler of a service: it takes one run after another, each with the configuration that `reread` gives when the
/// operator starts it. It returns after SIGTERM or SIGUSR1, once the run under way has drained.
void run_service(const Config& config, const std::function<Config()>& reread, const SchedulerOptions& options);

}  // namespace fles::farm
