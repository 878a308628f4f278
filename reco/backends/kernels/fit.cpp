#include "reco/backends/kernel_definition.hpp"
#include "reco/tracking/chain/output.hpp"

namespace fles {

FLES_KERNEL(ListOwnTracks);
FLES_KERNEL(ListHitIds);
FLES_KERNEL(FitOwnTracks);

}  // namespace fles
