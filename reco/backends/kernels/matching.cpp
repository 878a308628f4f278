#include "reco/backends/kernel_definition.hpp"
#include "reco/pid/matching/searching.hpp"
#include "reco/pid/matching/start_states.hpp"

namespace fles {

FLES_KERNEL(downstream::StartStates);
FLES_KERNEL(downstream::Advance);
FLES_KERNEL(downstream::MeasureDensities);
FLES_KERNEL(downstream::BoundSearches);
FLES_KERNEL(downstream::ListHits);
FLES_KERNEL(downstream::WeighHits);

}  // namespace fles
