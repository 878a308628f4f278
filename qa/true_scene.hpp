#pragma once

#include "qa/display.hpp"
#include "qa/result.hpp"

namespace fles::qa {

/// Both must outlive it.
[[nodiscard]] Scene scene_of(const Truth& truth, const Result& result);

}  // namespace fles::qa
