#include "reco/backends/kernel_definition.hpp"
#include "reco/tracking/chain/loading.hpp"
#include "reco/tracking/grid/describing.hpp"
#include "reco/tracking/grid/sorting.hpp"

namespace fles {

FLES_KERNEL(LoadHits);
FLES_KERNEL(SizeSlabs);
FLES_KERNEL(CountHits);
FLES_KERNEL(SizeCells);
FLES_KERNEL(FillCells);
FLES_KERNEL(OrderCells);
FLES_KERNEL(DescribeHits);
FLES_KERNEL(DescribeLayers);

}  // namespace fles
