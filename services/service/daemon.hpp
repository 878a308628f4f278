#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "proto/status.pb.h"
#include "services/config/config.hpp"

namespace fles::farm {

/// Calls `take_part` for the one run of a farm. In a service it does so for each run that the scheduler offers, with
/// that run's configuration, until the daemon is told to leave. A calibrator has the role of an observer.
void run_daemon(const Config& config, proto::Role role, std::optional<std::uint32_t> id,
                const std::function<void(const Config&)>& take_part);

}  // namespace fles::farm
