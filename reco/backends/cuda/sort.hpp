#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "reco/exec/executor.hpp"

namespace fles {

/// Queues the sort. With a null `scratch`, it only sets the bytes that it needs there.
[[nodiscard]] cudaError_t sort_on_gpu(const SortKeys& sort, const Launch& launch, cudaStream_t stream, void* scratch,
                                      std::size_t& scratch_bytes);

/// Fails if the current GPU cannot run this build's code.
[[nodiscard]] cudaError_t load_a_kernel();

}  // namespace fles
