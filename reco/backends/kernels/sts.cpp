#include "reco/backends/kernel_definition.hpp"
#include "reco/sts/digi_gatherer.hpp"
#include "reco/sts/found_hits.hpp"
#include "reco/sts/membership.hpp"
#include "reco/sts/unpacking.hpp"

namespace fles {

FLES_KERNEL(UnpackWords);
FLES_KERNEL(KeyDigis);
FLES_KERNEL(SpreadSignals);
FLES_KERNEL(LinkNearestStrips);
FLES_KERNEL(LinkFurtherStrips);
FLES_KERNEL(ChainMembers);
FLES_KERNEL(ListClusters);
FLES_KERNEL(MeasureClusters);
FLES_KERNEL(CountHotSignals);
FLES_KERNEL(PairClusters);
FLES_KERNEL(CrossClusters);
FLES_KERNEL(SpreadPixels);
FLES_KERNEL(LinkPixels);
FLES_KERNEL(MeasurePixels);
FLES_KERNEL(BoundIdBins);
FLES_KERNEL(ListKeptHits);
FLES_KERNEL(StoreHits);
FLES_KERNEL(NameClusters);
FLES_KERNEL(ListUnpackedDigis);
FLES_KERNEL(ListGivenDigis);
FLES_KERNEL(StoreDigis);

}  // namespace fles
