#pragma once

#include "proto/wire.pb.h"
#include "scheduler/policy.hpp"

namespace fles::farm {

/// Carries out an operator's command.
[[nodiscard]] proto::Answer obey(const proto::Control& control, scheduler::Policy& policy);

}  // namespace fles::farm
