#include "reco/backends/kernel_definition.hpp"
#include "reco/vertexing/event_order.hpp"

namespace fles {

FLES_KERNEL(ListWindows);
FLES_KERNEL(FindBursts);
FLES_KERNEL(FitSmallBursts);
FLES_KERNEL(FitLargeBursts);
FLES_KERNEL(CountEvents);
FLES_KERNEL(OrderEvents);

}  // namespace fles
