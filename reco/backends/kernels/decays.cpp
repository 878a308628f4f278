#include "reco/backends/kernel_definition.hpp"
#include "reco/kfparticle/candidates.hpp"
#include "reco/kfparticle/combinations.hpp"

namespace fles {

FLES_KERNEL(ListPrimaryVertices);
FLES_KERNEL(MeasureTracks);
FLES_KERNEL(RecastTracks);
FLES_KERNEL(ListMothers);
FLES_KERNEL(ParametriseMothers);
FLES_KERNEL(ListDaughters);
FLES_KERNEL(PlanStep);
FLES_KERNEL(CombineDaughters<true>);
FLES_KERNEL(CombineDaughters<false>);
FLES_KERNEL(QueueFits);
FLES_KERNEL(CutFits);
FLES_KERNEL(StoreCandidates);
FLES_KERNEL(ListStoredCandidates);

}  // namespace fles
