// Compiled once for plain code, and once for each instruction set with FLES_SIMD_SELECT and FLES_SIMD_ARCH naming it.

#include "reco/backends/selection.hpp"

#include "reco/backends/cpu_launch.hpp"

#ifdef FLES_SIMD_ARCH
#include "reco/backends/simd_lanes.hpp"
#endif

namespace fles {

#ifdef FLES_SIMD_ARCH
void FLES_SIMD_SELECT(const SelectionStage& stage, const Launch& launch) {
  launch_on_cpu<SimdLanes<float, xsimd::FLES_SIMD_ARCH>>(stage.which, launch);
}
#else
void select_scalar(const SelectionStage& stage, const Launch& launch) {
  launch_on_cpu<OneLane<float>>(stage.which, launch);
}
#endif

}  // namespace fles
