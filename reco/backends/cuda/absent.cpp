#include "reco/backends/cuda/executor.hpp"
#include "reco/reconstructor.hpp"

namespace fles {
namespace {
constexpr const char* kAbsent = "this build has no CUDA code; build it where nvcc is installed";
}

GpuSearch find_gpus(const std::vector<int>& /*numbers*/) { return {{}, kAbsent}; }

std::vector<GpuAddress> locate_gpus(const std::vector<int>& /*numbers*/) { return {}; }

std::unique_ptr<Executor> make_cuda_executor(int /*gpu*/) { throw BackendError(kAbsent); }

}  // namespace fles
