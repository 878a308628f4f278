#include "reco/backends/kernel_definition.hpp"
#include "reco/pid/rich/mirror.hpp"
#include "reco/pid/rich/weighing.hpp"

namespace fles {

FLES_KERNEL(SingleCall<rich::VoteOnTile>);
FLES_KERNEL(SingleCall<rich::ListNearHits>);
FLES_KERNEL(SingleCall<rich::SumEquations>);
FLES_KERNEL(SingleCall<rich::MeasureMisses>);
FLES_KERNEL(SingleCall<rich::CountNeighbours>);
FLES_KERNEL(SingleCall<rich::ReflectTracks>);

}  // namespace fles
