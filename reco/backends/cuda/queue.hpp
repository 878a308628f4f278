#pragma once

#include <cuda_runtime_api.h>

#include "reco/exec/kernel.hpp"

namespace fles {

/// Some partners of an item, and how many it has had before them. See pair_list.hpp.
struct alignas(16) NotedPartners {
  int item, rank;
  int first;
  unsigned bits;
};

/// A block that has more to note searches again.
inline constexpr int kNotesPerBlock = 2048;

/// The entries of so many blocks are also summed together, so that no block has to add up those of all the others.
inline constexpr int kBlocksPerGroup = 64;

/// What the two kernels of a list pass between them.
struct ListScratch {
  int* item_entries;
  long long* block_entries;
  NotedPartners* notes;
  int* block_notes;
  unsigned long long* group_entries;       ///< Zeroed.
  unsigned long long* next_group_entries;  ///< To be zeroed for the next list.
  int groups;                              ///< The size of both.
};

struct DeviceQueue {
  cudaStream_t stream;
  int most_blocks;
  ListScratch scratch;  ///< Only for a stage that makes a list.
};

}  // namespace fles
