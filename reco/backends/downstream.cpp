// Compiled once for plain code, and once for each instruction set with FLES_SIMD_ARCH naming it.

#include "reco/backends/downstream.hpp"

#include "reco/backends/cpu_launch.hpp"

#ifdef FLES_SIMD_ARCH
#include "reco/backends/simd_lanes.hpp"
#endif

namespace fles {

#ifdef FLES_SIMD_ARCH
using Lanes = SimdLanes<float, xsimd::FLES_SIMD_ARCH>;
#else
using Lanes = OneLane<float>;
#endif

template <>
void follow_in_lanes<Lanes::kWidth>(const DownstreamStage& stage, const Launch& launch) {
  launch_on_cpu<Lanes>(stage.which, launch);
}

}  // namespace fles
