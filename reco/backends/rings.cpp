// Compiled once for plain code, and once for each instruction set with FLES_SIMD_ARCH naming it.

#include "reco/backends/rings.hpp"

#ifdef FLES_SIMD_ARCH
#include "reco/backends/simd_lanes.hpp"
#endif

namespace fles {
namespace {

#ifdef FLES_SIMD_ARCH
using Lanes = SimdLanes<float, xsimd::FLES_SIMD_ARCH>;
#else
using Lanes = OneLane<float>;
#endif

/// Everything is inlined, for the reason that cpu_launch.hpp gives.
template <class S>
__attribute__((flatten)) auto run(const S& original) {
  const S stage = original;
  return stage(Lanes{});
}

constexpr RingCode kCode{run<rich::VoteOnTile>,    run<rich::ListNearHits>,    run<rich::SumEquations>,
                         run<rich::MeasureMisses>, run<rich::CountNeighbours>, run<rich::ReflectTracks>};

}  // namespace

#ifdef FLES_SIMD_ARCH
template <>
const RingCode& ring_code_in_lanes<Lanes::kWidth>() {
  return kCode;
}
#else
const RingCode& ring_code([[maybe_unused]] int lanes) {
#ifdef FLES_HAS_AVX512
  if (lanes == 16) return ring_code_in_lanes<16>();
#endif
#ifdef FLES_HAS_AVX2
  if (lanes == 8) return ring_code_in_lanes<8>();
#endif
#ifdef FLES_HAS_SSE2
  if (lanes == 4) return ring_code_in_lanes<4>();
#endif
  return kCode;
}
#endif

}  // namespace fles
