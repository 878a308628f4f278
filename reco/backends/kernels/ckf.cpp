#include "reco/backends/kernel_definition.hpp"
#include "reco/tracking/ckf/branching.hpp"
#include "reco/tracking/ckf/building.hpp"
#include "reco/tracking/ckf/seeding.hpp"

namespace fles {

FLES_KERNEL(TakeSeeds);
FLES_KERNEL(SeedFromChains);
FLES_KERNEL(ListMatches);
FLES_KERNEL(TestMatches);
FLES_KERNEL(PickMatches);
FLES_KERNEL(ListOptions);
FLES_KERNEL(ChooseBranches);
FLES_KERNEL(ReserveLinks);
FLES_KERNEL(AdvanceBranches);
FLES_KERNEL(BuildTracks);
FLES_KERNEL(FlagUndecided);

}  // namespace fles
