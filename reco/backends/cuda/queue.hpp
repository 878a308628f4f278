#pragma once

#include <cuda_runtime_api.h>

#include "reco/exec/kernel.hpp"

namespace fles {

/// What the two kernels of a list pass between them.
struct ListScratch {
  int* item_entries;
  long long* block_entries;
};

struct DeviceQueue {
  cudaStream_t stream;
  int most_blocks;
  ListScratch scratch;  ///< Only for a stage that makes a list.
};

}  // namespace fles
