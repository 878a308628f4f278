#include "reco/backends/kernel_definition.hpp"
#include "reco/tracking/chain/survey.hpp"
#include "reco/trigger/gathering.hpp"
#include "reco/trigger/histograms.hpp"

// Stages that sort, copy and count rows.

namespace fles {

FLES_KERNEL(KeyRows);
FLES_KERNEL(CopyHits);
FLES_KERNEL(CheckHits);
FLES_KERNEL(FindBorders);
FLES_KERNEL(SurveyHits);
FLES_KERNEL(CountLongTracks);
FLES_KERNEL(CountCollisionHits);
FLES_KERNEL(PlaceTracks);
FLES_KERNEL(WriteDecays);
FLES_KERNEL(CopyDaughters);
FLES_KERNEL(DecideEvents);
FLES_KERNEL(FillHistograms);
FLES_KERNEL(ListSelectedRows);
FLES_KERNEL(CopyTracks);
FLES_KERNEL(CopyDecays);
FLES_KERNEL(MarkRows);
FLES_KERNEL(ListMarkedHits);
FLES_KERNEL(ListHitsWithin);

}  // namespace fles
