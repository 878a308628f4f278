#include "reco/backends/kernel_definition.hpp"
#include "reco/tracking/ca/chains.hpp"
#include "reco/tracking/ca/competition.hpp"
#include "reco/tracking/ca/follow.hpp"
#include "reco/tracking/ca/merging.hpp"
#include "reco/tracking/ca/overlaps.hpp"

namespace fles {

FLES_KERNEL(ListFreeHits);
FLES_KERNEL(MeasureDensity);
FLES_KERNEL(MeasureYield);
FLES_KERNEL(FindDoublets);
FLES_KERNEL(DescribeDoublets);
FLES_KERNEL(PairDoublets);
FLES_KERNEL(FitTriplets);
FLES_KERNEL(BoundStations);
FLES_KERNEL(CheckBudget);
FLES_KERNEL(LinkTriplets);
FLES_KERNEL(ListChains);
FLES_KERNEL(CollectChains);
FLES_KERNEL(FollowCandidates);
FLES_KERNEL(ListUnfinished);
FLES_KERNEL(PlaceBids);
FLES_KERNEL(SettleBids);
FLES_KERNEL(KeepWinners);
FLES_KERNEL(AddCounts);
FLES_KERNEL(FindOverlaps);
FLES_KERNEL(UseOverlaps);
FLES_KERNEL(MarkLateTracks);
FLES_KERNEL(FindContinuations);
FLES_KERNEL(JoinTracks);

}  // namespace fles
