// Compiled once for each instruction set, with FLES_SIMD_LAUNCH and FLES_SIMD_ARCH naming it.

#include "reco/backends/cpu.hpp"
#include "reco/backends/cpu_launch.hpp"
#include "reco/backends/simd_lanes.hpp"

namespace fles {

void FLES_SIMD_LAUNCH(const Stage& stage, const Launch& launch) {
  launch_on_cpu<SimdLanes<float, xsimd::FLES_SIMD_ARCH>>(stage, launch);
}

}  // namespace fles
