#include "reco/backends/kernel_definition.hpp"
#include "reco/tracking/chain/output.hpp"
#include "reco/tracking/chain/refit.hpp"

namespace fles {

FLES_KERNEL(ListOwnTracks);
FLES_KERNEL(ListHitIds);
FLES_KERNEL(FitOwnTracks);
FLES_KERNEL(MeasureDedx);
FLES_KERNEL(LoadRefits);
FLES_KERNEL(StoreRefits);
FLES_KERNEL(StoreSpecies);

}  // namespace fles
