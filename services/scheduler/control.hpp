#pragma once

#include <string>

#include "proto/wire.pb.h"
#include "scheduler/policy.hpp"

namespace fles::farm {

[[nodiscard]] proto::Answer answer_of(bool obeyed, const std::string& text);
/// As the operator has typed it.
[[nodiscard]] std::string words_of(const proto::Control& control);

/// Carries out an operator's command.
[[nodiscard]] proto::Answer obey(const proto::Control& control, scheduler::Policy& policy);

}  // namespace fles::farm
