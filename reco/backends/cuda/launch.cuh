#pragma once

#include <algorithm>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "reco/backends/cuda/queue.hpp"
#include "reco/exec/group.hpp"
#include "reco/exec/pair_list.hpp"

// The kernels that run a stage with one item a thread. The number of items is known only on the device, so each has
// a fixed grid and shares out what it finds there.
namespace fles {

/// A block holds its registers until its slowest thread is done, so blocks are small.
inline constexpr int kBlockThreads = 64;

using ThreadLane = OneLane<float>;

template <class S>
__global__ void __launch_bounds__(kBlockThreads) for_each_item(const __grid_constant__ S stage, Launch launch) {
  if (*launch.stop != 0) return;
  const int begin = launch.items.begin == nullptr ? 0 : *launch.items.begin;
  const int end = launch.end();
  for (int item = begin + blockIdx.x * kBlockThreads + threadIdx.x; item < end; item += gridDim.x * kBlockThreads) {
    if constexpr (WorksInLanes<S>) {
      stage(ThreadLane{}, Pack{item, 1});
    } else {
      stage(item);
    }
  }
}

/// The threads of a block, for Group.
template <int kThreads>
struct BlockThreads {
  static constexpr int kSize = kThreads;

  template <class Work>
  FLES_INLINE static void phase([[maybe_unused]] const Work& work) {
#ifdef __CUDA_ARCH__
    __syncthreads();  // Others may still read what this phase overwrites.
    work(static_cast<int>(threadIdx.x));
    __syncthreads();  // All may read what it wrote.
#endif
  }
};

template <class S>
__global__ void __launch_bounds__(S::kGroupThreads)
    for_each_item_in_groups(const __grid_constant__ S stage, Launch launch) {
  __shared__ typename S::Shared shared;
  if (*launch.stop != 0) return;
  const int begin = launch.items.begin == nullptr ? 0 : *launch.items.begin;
  const int end = launch.end();
  for (int item = begin + blockIdx.x; item < end; item += gridDim.x) {
    stage(ThreadLane{}, Group<BlockThreads<S::kGroupThreads>>{}, shared, item);
  }
}

/// A block's share of the items is one run, so that its entries are one run too.
struct BlockShare {
  int begin, end;

  __device__ explicit BlockShare(const Launch& launch) {
    const int items = launch.end();
    const int threads = gridDim.x * kBlockThreads;
    const int share = (items + threads - 1) / threads * kBlockThreads;
    begin = min(static_cast<int>(blockIdx.x) * share, items);
    end = min(begin + share, items);
  }
};

/// Counts like an Appender, and notes the partners in its block's part of the scratch memory.
struct PartnerCounter : Appender<false> {
  int item;
  NotedPartners* notes;
  int* noted;

  FLES_INLINE void note(int first, unsigned bits) {
    const auto place = static_cast<unsigned>(atomic_add(noted, 1));
    if (place < kNotesPerBlock) notes[place] = {item, next, first, bits};
    add(count_bits(bits), [](int /*entry*/) {});
  }
};

using BlockSum = cub::BlockReduce<long long, kBlockThreads>;

template <class S>
__global__ void __launch_bounds__(kBlockThreads)
    count_entries(const __grid_constant__ S stage, Launch launch, ListScratch scratch) {
  __shared__ BlockSum::TempStorage storage;
  for (int group = threadIdx.x; blockIdx.x == 0 && group < scratch.groups; group += kBlockThreads)
    scratch.next_group_entries[group] = 0;
  if (*launch.stop != 0) return;
  const BlockShare share(launch);
  if (share.begin == share.end) return;
  __shared__ int noted;
  if (threadIdx.x == 0) noted = 0;
  __syncthreads();  // Any thread may count up from there.
  long long entries = 0;
  for (int item = share.begin + threadIdx.x; item < share.end; item += kBlockThreads) {
    PartnerCounter counter{
        {0, stage.list.capacity, nullptr}, item, scratch.notes + blockIdx.x * kNotesPerBlock, &noted};
    stage(ThreadLane{}, Pack{item, 1}, counter);
    scratch.item_entries[item] = counter.next;
    entries += counter.next;
  }
  entries = BlockSum(storage).Sum(entries);
  __syncthreads();  // All have noted their partners.
  if (threadIdx.x != 0) return;
  scratch.block_entries[blockIdx.x] = entries;
  scratch.block_notes[blockIdx.x] = noted;
  atomicAdd(scratch.group_entries + blockIdx.x / kBlocksPerGroup, static_cast<unsigned long long>(entries));
}

template <class S>
__global__ void __launch_bounds__(kBlockThreads)
    write_entries(const __grid_constant__ S stage, Launch launch, ListScratch scratch) {
  using BlockScan = cub::BlockScan<int, kBlockThreads>;
  __shared__ BlockSum::TempStorage before_storage, total_storage;
  __shared__ BlockScan::TempStorage scan_storage;
  __shared__ long long before, total;
  // Block 0 may set the flag while this one starts, and all threads must take the same way past the barriers.
  if (__syncthreads_or(*launch.stop) != 0) return;
  const BlockShare share(launch);
  if (share.begin == share.end && blockIdx.x != 0) return;

  long long own_before = 0;
  long long own_total = 0;
  const int own_group = blockIdx.x / kBlocksPerGroup;
  for (int group = threadIdx.x; group < scratch.groups; group += kBlockThreads) {
    const auto entries = static_cast<long long>(scratch.group_entries[group]);
    own_total += entries;
    own_before += group < own_group ? entries : 0;
  }
  for (unsigned block = own_group * kBlocksPerGroup + threadIdx.x; block < blockIdx.x; block += kBlockThreads)
    own_before += scratch.block_entries[block];
  own_before = BlockSum(before_storage).Sum(own_before);
  own_total = BlockSum(total_storage).Sum(own_total);
  const List& list = stage.list;
  if (threadIdx.x == 0) {
    before = own_before;
    total = own_total;
    if (blockIdx.x == 0) {
      *list.size = static_cast<int>(min(total, list.capacity + 1LL));
      if (list.offsets != nullptr) list.offsets[launch.end()] = *list.size;
      if (total > list.capacity) *launch.stop = 1;
    }
  }
  __syncthreads();  // Only thread 0 has the sums.
  if (total > list.capacity) return;

  const int noted = ListsPairs<S> && share.begin < share.end ? scratch.block_notes[blockIdx.x] : 0;
  const bool has_notes = ListsPairs<S> && noted <= kNotesPerBlock;
  int next = static_cast<int>(before);
  for (int first = share.begin; first < share.end; first += kBlockThreads) {
    const int item = first + threadIdx.x;
    const int entries = item < share.end ? scratch.item_entries[item] : 0;
    int offset = 0;
    int tile_entries = 0;
    BlockScan(scan_storage).ExclusiveSum(entries, offset, tile_entries);
    Appender<true, false> out{next + offset, list.capacity, list.offsets};
    if (entries > 0 && !has_notes) {
      stage(ThreadLane{}, Pack{item, 1}, out);
    } else if (item < share.end) {
      out.begin(item);
      if (has_notes) scratch.item_entries[item] = out.next;
    }
    next += tile_entries;
    __syncthreads();  // The next tile reuses the scan's storage, and the notes need all offsets.
  }
  if constexpr (ListsPairs<S>) {
    for (int i = threadIdx.x; has_notes && i < noted; i += kBlockThreads) {
      const NotedPartners note = scratch.notes[blockIdx.x * kNotesPerBlock + i];
      stage.columns().template write<1>(scratch.item_entries[note.item] + note.rank, note.first, note.bits, note.item);
    }
  }
}

template <class S>
void run_on_gpu(const S& stage, const Launch& launch, const DeviceQueue& queue) {
  const int blocks = std::clamp((launch.most_items + kBlockThreads - 1) / kBlockThreads, 1, queue.most_blocks);
  if constexpr (MakesList<S>) {
    count_entries<<<blocks, kBlockThreads, 0, queue.stream>>>(stage, launch, queue.scratch);
    write_entries<<<blocks, kBlockThreads, 0, queue.stream>>>(stage, launch, queue.scratch);
  } else if constexpr (WorksInGroups<S>) {
    const int groups = std::clamp(launch.most_items, 1, queue.most_blocks * kBlockThreads / S::kGroupThreads);
    for_each_item_in_groups<<<groups, S::kGroupThreads, 0, queue.stream>>>(stage, launch);
  } else {
    for_each_item<<<blocks, kBlockThreads, 0, queue.stream>>>(stage, launch);
  }
}

}  // namespace fles
