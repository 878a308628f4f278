#pragma once

#include "proto/status.pb.h"
#include "reco/detector/mapping.hpp"
#include "reco/detector/setup.hpp"

namespace fles::farm {

/// It is empty for a setup that cannot be read out, and so has no digis.
[[nodiscard]] proto::Status::Modules list_modules(const Setup& setup);

/// Masks the modules of which the mapping reads no channel.
void mask_unread_modules(const Mapping& mapping, proto::Status::Modules& list);

}  // namespace fles::farm
