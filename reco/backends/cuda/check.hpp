#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "reco/reconstructor.hpp"

namespace fles {

/// Throws BackendError for a failure.
inline void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears an error that the context survives.
  throw BackendError(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status));
}

}  // namespace fles
