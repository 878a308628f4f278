#include "reco/backends/opencl/device_fit.hpp"
#include "reco/reconstructor.hpp"

namespace fles::opencl {

std::unique_ptr<DeviceFit> make_device_fit(const DetectorModel& /*model*/, const FitSettings& /*settings*/,
                                           const std::string& /*device*/) {
  throw BackendError("the opencl back end is not available: this build has no OpenCL code; build it with its headers");
}

}  // namespace fles::opencl
