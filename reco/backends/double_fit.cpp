// The fit in double precision, and no other stage. Compiled once for plain code, and once for each instruction set
// with FLES_SIMD_DOUBLE_FIT and FLES_SIMD_ARCH naming it.

#include "reco/backends/cpu.hpp"
#include "reco/backends/cpu_launch.hpp"

#ifdef FLES_SIMD_ARCH
#include "reco/backends/simd_lanes.hpp"
#endif

namespace fles {

#ifdef FLES_SIMD_ARCH
void FLES_SIMD_DOUBLE_FIT(const Stage& stage, const Launch& launch) {
  using Lanes = SimdLanes<double, xsimd::FLES_SIMD_ARCH>;
#else
void double_fit_scalar(const Stage& stage, const Launch& launch) {
  using Lanes = OneLane<double>;
#endif
  run_on_cpu<Lanes>(*std::get_if<FitOwnTracks>(&stage), 0, *launch.items.end, launch.stop);
}

}  // namespace fles
