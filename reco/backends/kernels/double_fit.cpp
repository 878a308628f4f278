#include "reco/backends/kernel_definition.hpp"
#include "reco/tracking/chain/output.hpp"

namespace fles {

FLES_KERNEL(FitInDouble);

}  // namespace fles
