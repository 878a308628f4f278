#pragma once

#include "proto/status.pb.h"
#include "reco/detector/setup.hpp"

namespace fles::farm {

/// It is empty for a setup that cannot be read out, and so has no digis.
[[nodiscard]] proto::Status::Modules list_modules(const Setup& setup);

}  // namespace fles::farm
