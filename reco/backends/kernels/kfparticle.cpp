#include "reco/backends/kernel_definition.hpp"
#include "reco/kfparticle/at_target.hpp"
#include "reco/kfparticle/fitting.hpp"
#include "reco/vertexing/at_vertex.hpp"

namespace fles {

FLES_KERNEL(ParametriseTracks);
FLES_KERNEL(ExtrapolateToTarget);
FLES_KERNEL(FitMothers);
FLES_KERNEL(ConstrainMasses);
FLES_KERNEL(ConstrainProductions);
FLES_KERNEL(ListTracksToPlace);
FLES_KERNEL(PlaceAtVertex);
FLES_KERNEL(SumQVectors);

}  // namespace fles
