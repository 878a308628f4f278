#include "reco/backends/kernel_definition.hpp"
#include "reco/kfparticle/combinations.hpp"
#include "reco/kfparticle/fitting.hpp"
#include "reco/kfparticle/tracing.hpp"

namespace fles {

FLES_KERNEL(ExtrapolateToTarget);
FLES_KERNEL(CombineDaughters<true>);
FLES_KERNEL(CombineDaughters<false>);
FLES_KERNEL(FitMothers);
FLES_KERNEL(ConstrainMasses);
FLES_KERNEL(ConstrainProductions);

}  // namespace fles
