#include "reco/backends/kernel_definition.hpp"
#include "reco/vertexing/mixture.hpp"

namespace fles {

FLES_KERNEL(WeighTracks);
FLES_KERNEL(SumTracks);

}  // namespace fles
