#include "reco/backends/downstream_launch.hpp"

namespace fles {

FollowCode follow_code([[maybe_unused]] int lanes) {
#ifdef FLES_HAS_AVX512
  if (lanes == 16) return follow_in_lanes<16>;
#endif
#ifdef FLES_HAS_AVX2
  if (lanes == 8) return follow_in_lanes<8>;
#endif
#ifdef FLES_HAS_SSE2
  if (lanes == 4) return follow_in_lanes<4>;
#endif
  return follow_in_lanes<1>;
}

}  // namespace fles
