#include "reco/backends/cpu.hpp"
#include "reco/backends/cpu_launch.hpp"

namespace fles {

void launch_scalar(const Stage& stage, const Launch& launch) { launch_on_cpu<OneLane<float>>(stage, launch); }

}  // namespace fles
