#pragma once

#include <cuda_runtime_api.h>

#include "reco/exec/kernel.hpp"
#include "reco/math/warp.hpp"

namespace fles {

/// Some partners of an item, and how many it has had before them. See pair_list.hpp.
struct alignas(16) NotedPartners {
  int item, rank;
  int first;
  unsigned bits;
};

/// A warp that has more to note searches again.
inline constexpr int kNotesPerWarp = 1024;

/// The entries of so many warps are also summed together, so that no warp has to add up those of all the others.
inline constexpr int kWarpsPerGroup = 96;
inline constexpr int kMostGroups = 96;

/// What the two kernels of a list pass between them.
struct ListScratch {
  int* item_ends;  ///< Of each item's entries, counted from the first of its warp.
  long long* warp_entries;
  NotedPartners* notes;
  int* warp_notes;
  unsigned long long* group_entries;       ///< Zeroed.
  unsigned long long* next_group_entries;  ///< To be zeroed for the next list.
};

/// A GPU starts the blocks of one kernel after another, so a small kernel would wait for all the large ones of other
/// streams. Streams therefore have this priority, and a kernel that fills the GPU has the default one.
inline constexpr int kUrgentPriority = -1;

struct DeviceQueue {
  cudaStream_t stream;
  int most_blocks;
  ListScratch scratch;  ///< Only for a stage that makes a list.
};

}  // namespace fles
