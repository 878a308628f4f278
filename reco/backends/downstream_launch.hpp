#pragma once

#include "reco/backends/launch.hpp"

namespace fles {

struct DownstreamStage;

using FollowCode = void (*)(const DownstreamStage&, const Launch&);

/// For CpuCode::lanes.
[[nodiscard]] FollowCode follow_code(int lanes);

/// One translation unit for each width, with its own compiler flags.
template <int kLanes>
void follow_in_lanes(const DownstreamStage& stage, const Launch& launch);

}  // namespace fles
