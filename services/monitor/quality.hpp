#pragma once

#include "proto/status.pb.h"
#include "reco/data/slice_output.hpp"
#include "reco/menu.hpp"

namespace fles::farm {

/// With the mass window of its cuts.
[[nodiscard]] proto::Status::Channel describe(const Channel& channel);

[[nodiscard]] proto::Quality quality_of(const SliceOutput& output, const proto::Occupancy& occupancy = {});

}  // namespace fles::farm
