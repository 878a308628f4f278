#pragma once

#include <algorithm>

#include "reco/backends/cuda/queue.hpp"
#include "reco/exec/group.hpp"
#include "reco/exec/pair_list.hpp"

// The kernels that run a stage with one item a thread. The number of items is known only on the device, so each has
// a fixed grid and shares out what it finds there.
namespace fles {

using ThreadLane = OneLane<float>;

template <class S>
constexpr int least_blocks() {
  constexpr int kRegistersPerProcessor = 1 << 16;
  if constexpr (requires { S::kMostRegisters; }) {
    return kRegistersPerProcessor / (S::kMostRegisters * kBlockThreads);
  } else {
    return 0;
  }
}

/// Its loads wait together: a block may have little else to do.
struct LaunchedItems {
  int begin, end;
  bool stopped;

  __device__ explicit LaunchedItems(const Launch& launch)
      : begin(launch.items.begin == nullptr ? 0 : *launch.items.begin), end(launch.end()), stopped(*launch.stop != 0) {
    end = stopped ? 0 : end;
  }
};

template <class S>
__global__ void __launch_bounds__(kBlockThreads, least_blocks<S>())
    for_each_item(const __grid_constant__ S stage, Launch launch) {
  const auto [begin, end, stopped] = LaunchedItems(launch);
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
  const auto [begin, end, stopped] = LaunchedItems(launch);
  for (int item = begin + blockIdx.x; item < end; item += gridDim.x) {
    stage(ThreadLane{}, Group<BlockThreads<S::kGroupThreads>>{}, shared, item);
  }
}

/// A warp's share of the items is one run, so that its entries are one run too. No warp waits for another.
struct WarpShare {
  int warp = static_cast<int>(blockIdx.x * kBlockThreads + threadIdx.x) / kWarpThreads;
  int lane = lane_in_warp();
  int begin, end;

  __device__ explicit WarpShare(int items) {
    const int threads = gridDim.x * kBlockThreads;
    const int share = (items + threads - 1) / threads * kWarpThreads;
    begin = min(warp * share, items);
    end = min(begin + share, items);
  }
};

/// Counts like an Appender, and notes the partners in its warp's part of the scratch memory.
struct PartnerCounter : Appender<false> {
  int item;
  NotedPartners* notes;
  int* noted;

  FLES_INLINE void note(int first, unsigned bits) {
    const auto place = static_cast<unsigned>(atomic_add(noted, 1));
    if (place < kNotesPerWarp) notes[place] = {item, next, first, bits};
    add(count_bits(bits), [](int /*entry*/) {});
  }
};

template <class S>
__global__ void __launch_bounds__(kBlockThreads, least_blocks<S>())
    count_entries(const __grid_constant__ S stage, Launch launch, ListScratch scratch) {
  for (int group = threadIdx.x; blockIdx.x == 0 && group < kMostGroups; group += kBlockThreads)
    scratch.next_group_entries[group] = 0;
  const WarpShare share(LaunchedItems(launch).end);
  if (share.begin == share.end) return;
  __shared__ int all_noted[kBlockThreads / kWarpThreads];
  int* const noted = all_noted + threadIdx.x / kWarpThreads;
  if (share.lane == 0) *noted = 0;
  __syncwarp();  // Any lane may count up from there.
  long long entries = 0;
  unsigned before = 0;  // It wraps only for a list that overflows.
  for (int first = share.begin; first < share.end; first += kWarpThreads) {
    const int item = first + share.lane;
    PartnerCounter counter{{0, stage.list.capacity, nullptr}, item, scratch.notes + share.warp * kNotesPerWarp, noted};
    if (item < share.end) stage(ThreadLane{}, Pack{item, 1}, counter);
    entries += counter.next;
    const unsigned end = before + running_sum_in_warp<unsigned>(counter.next);
    if (item < share.end) scratch.item_ends[item] = static_cast<int>(end);
    before = __shfl_sync(kWholeWarp, end, kWarpThreads - 1);
  }
  entries = sum_in_warp(entries);
  __syncwarp();  // All have noted their partners.
  if (share.lane != 0) return;
  scratch.warp_entries[share.warp] = entries;
  scratch.warp_notes[share.warp] = *noted;
  if (entries > 0)
    atomicAdd(scratch.group_entries + share.warp / kWarpsPerGroup, static_cast<unsigned long long>(entries));
}

struct EntriesAround {
  int before;  ///< The warp's first. It means nothing for a list that overflows.
  long long total;
};

__device__ inline EntriesAround entries_around(const WarpShare& share, const ListScratch& scratch) {
  static_assert(kMostGroups == kWarpsPerGroup && kMostGroups % kWarpThreads == 0);
  const int own_group = share.warp / kWarpsPerGroup;
  long long before = 0;
  long long total = 0;
#pragma unroll
  for (int first = 0; first < kWarpsPerGroup; first += kWarpThreads) {
    const int group = first + share.lane;
    const int warp = own_group * kWarpsPerGroup + first + share.lane;
    const auto entries = static_cast<long long>(scratch.group_entries[group]);
    total += entries;
    before += (group < own_group ? entries : 0) + (warp < share.warp ? scratch.warp_entries[warp] : 0);
  }
  return {static_cast<int>(sum_in_warp(before)), sum_in_warp(total)};
}

template <class S>
__global__ void __launch_bounds__(kBlockThreads)
    write_entries(const __grid_constant__ S stage, Launch launch, ListScratch scratch) {
  const LaunchedItems items(launch);
  // Warp 0 may set the flag while this one starts, and all lanes must take the same way.
  if (__any_sync(kWholeWarp, items.stopped)) return;
  const WarpShare share(items.end);
  if (share.begin == share.end && share.warp != 0) return;

  // The first round's ends come with the sums, and each later one's during the round before it.
  const auto end_of = [&](int item) { return item < share.end ? __ldg(scratch.item_ends + item) : 0; };
  int next_end = end_of(share.begin + share.lane);
  const int noted = ListsPairs<S> ? scratch.warp_notes[share.warp] : 0;
  const auto [before, total] = entries_around(share, scratch);
  const List& list = stage.list;
  if (share.warp == 0 && share.lane == 0) {
    *list.size = static_cast<int>(min(total, list.capacity + 1LL));
    if (list.offsets != nullptr) list.offsets[items.end] = *list.size;
    if (total > list.capacity) *launch.stop = 1;
  }
  if (total > list.capacity || share.begin == share.end) return;

  if constexpr (ListsPairs<S>) {
    const auto first_entry = [&](int item) { return before + (item == share.begin ? 0 : end_of(item - 1)); };
    if (noted <= kNotesPerWarp) {
      if (list.offsets != nullptr) {
#pragma unroll 4
        for (int item = share.begin + share.lane; item < share.end; item += kWarpThreads)
          list.offsets[item] = first_entry(item);
      }
      for (int i = share.lane; i < noted; i += kWarpThreads) {
        const NotedPartners note = scratch.notes[share.warp * kNotesPerWarp + i];
        stage.columns().template write<ThreadLane>(first_entry(note.item) + note.rank, note.first, note.bits,
                                                   note.item);
      }
      return;
    }
  }
  int round_begin = 0;
#pragma unroll 1
  for (int first = share.begin; first < share.end; first += kWarpThreads) {
    const int item = first + share.lane;
    const int end = next_end;
    const int left = __shfl_up_sync(kWholeWarp, end, 1);
    Appender<true, false> out{before + (share.lane == 0 ? round_begin : left), list.capacity, list.offsets};
    round_begin = __shfl_sync(kWholeWarp, end, kWarpThreads - 1);
    next_end = end_of(item + kWarpThreads);
    if (item < share.end) before + end > out.next ? stage(ThreadLane{}, Pack{item, 1}, out) : out.begin(item);
    __syncwarp();  // Lanes that ran ahead would no longer read and write together.
  }
}

/// A failure shows in cudaGetLastError().
template <class... Parameter>
void start(void (*kernel)(Parameter...), int blocks, int threads, const DeviceQueue& queue,
           const std::type_identity_t<Parameter>&... arguments) {
  cudaLaunchAttribute priority{};
  priority.id = cudaLaunchAttributePriority;
  priority.val.priority = blocks * threads < queue.most_blocks * kBlockThreads ? kUrgentPriority : 0;
  const cudaLaunchConfig_t config{dim3(blocks), dim3(threads), 0, queue.stream, &priority, 1};
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

template <class S>
void run_on_gpu(const S& stage, const Launch& launch, const DeviceQueue& queue) {
  const int blocks = std::clamp((launch.likely_items + kBlockThreads - 1) / kBlockThreads, 1, queue.most_blocks);
  if constexpr (MakesList<S>) {
    start(count_entries<S>, blocks, kBlockThreads, queue, stage, launch, queue.scratch);
    start(write_entries<S>, blocks, kBlockThreads, queue, stage, launch, queue.scratch);
  } else if constexpr (WorksInGroups<S>) {
    const int groups = std::clamp(launch.likely_items, 1, queue.most_blocks * kBlockThreads / S::kGroupThreads);
    start(for_each_item_in_groups<S>, groups, S::kGroupThreads, queue, stage, launch);
  } else {
    start(for_each_item<S>, blocks, kBlockThreads, queue, stage, launch);
  }
}

}  // namespace fles
