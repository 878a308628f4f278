#pragma once

#include "reco/math/lanes.hpp"

// The threads of a GPU's warp wait for the slowest of them, and each line of memory that they write to at once costs as
// much as a full one. So they help each other where they can. No result depends on which of them happen to take part.
namespace fles {

inline constexpr int kWarpThreads = 32;
inline constexpr unsigned kWholeWarp = ~0U;
/// A block holds its registers until its slowest thread is done, so blocks are small.
inline constexpr int kBlockThreads = 64;

/// The threads of a warp that have come to its construction together. All must then make the same calls of it. On a CPU
/// it is one thread.
class Team {
 public:
#ifdef __CUDA_ARCH__
  __device__ Team() : threads_(__activemask()) {}

  [[nodiscard]] __device__ bool any(bool condition) const { return __any_sync(threads_, condition) != 0; }
  [[nodiscard]] __device__ bool is_whole_warp() const { return threads_ == kWholeWarp; }

 private:
  unsigned threads_;
#else
  template <class Mask>
  [[nodiscard]] FLES_INLINE bool any(const Mask& condition) const {
    using fles::any;
    return any(condition);
  }
#endif
};

#ifdef __CUDACC__

__device__ inline int lane_in_warp() { return static_cast<int>(threadIdx.x) % kWarpThreads; }

/// For a whole warp: the sum over this lane and those before it.
template <class T>
__device__ T running_sum_in_warp(T value) {
#pragma unroll
  for (int step = 1; step < kWarpThreads; step *= 2) {
    const T before = __shfl_up_sync(kWholeWarp, value, step);
    if (lane_in_warp() >= step) value += before;
  }
  return value;
}

/// For a whole warp.
__device__ inline long long sum_in_warp(long long value) {
  for (int step = 1; step < kWarpThreads; step *= 2) value += __shfl_xor_sync(kWholeWarp, value, step);
  return value;
}

/// This warp's one `T` in shared memory. It is not for a stage that works in groups, whose blocks are larger.
/// Keep it small: the cache that it takes is lost to the kernels of other streams too. 3 KB in each list cost them 12%.
template <class T>
__device__ T& shared_in_warp() {
  __shared__ T all[kBlockThreads / kWarpThreads];
  return all[threadIdx.x / kWarpThreads];
}

#endif
#ifdef __CUDA_ARCH__

/// Whether a whole warp is here, and its places lie `step` apart.
template <class T>
__device__ bool is_warp_in_row(const T* place, int step) {
  if (!Team().is_whole_warp()) return false;
  const auto first = reinterpret_cast<std::uintptr_t>(place - lane_in_warp() * step);
  return __all_sync(kWholeWarp, first == __shfl_sync(kWholeWarp, first, 0)) != 0;
}

#endif

/// `*place = record`, where neighbouring items mostly have neighbouring places. They are aligned to 16 bytes.
template <class T>
FLES_INLINE void store_in_row(T* place, const T& record) {
#ifdef __CUDA_ARCH__
  constexpr int kQuads = sizeof(T) / sizeof(uint4);
  static_assert(kQuads * sizeof(uint4) == sizeof(T));
  constexpr int kAtOnce = kQuads <= 2 ? kWarpThreads : kQuads <= 4 ? kWarpThreads / 2 : kWarpThreads / 4;
  const auto own = same_bytes<std::array<uint4, kQuads>>(record);
  auto* const out = reinterpret_cast<uint4*>(place);
  if (kQuads == 1 || !is_warp_in_row(place, 1)) {
#pragma unroll
    for (int i = 0; i < kQuads; ++i) out[i] = own[i];
    return;
  }
  auto& staged = shared_in_warp<std::array<uint4, kAtOnce * kQuads>>();
  const int lane = lane_in_warp();
#pragma unroll
  for (int first = 0; first < kWarpThreads; first += kAtOnce) {
    if (lane / kAtOnce == first / kAtOnce) {
#pragma unroll
      for (int i = 0; i < kQuads; ++i) staged[(lane - first) * kQuads + i] = own[i];
    }
    __syncwarp();
#pragma unroll
    for (int done = 0; done < kAtOnce * kQuads; done += kWarpThreads) {
      if (const int i = done + lane; i < kAtOnce * kQuads) out[(first - lane) * kQuads + i] = staged[i];
    }
    __syncwarp();
  }
#else
  *place = record;
#endif
}

/// The same for a record that lies in memory, and is aligned likewise.
template <class T>
FLES_INLINE void copy_in_row(T* to, const T* from) {
#ifdef __CUDA_ARCH__
  if (is_warp_in_row(to, 1)) {
    constexpr unsigned kQuads = sizeof(T) / sizeof(uint4);
    static_assert(kQuads * sizeof(uint4) == sizeof(T));
    auto* const out = reinterpret_cast<uint4*>(to - lane_in_warp());
#pragma unroll 4
    for (unsigned round = 0; round < kQuads; ++round) {
      const unsigned i = round * kWarpThreads + lane_in_warp();
      const auto source = __shfl_sync(kWholeWarp, reinterpret_cast<std::uintptr_t>(from), i / kQuads);
      out[i] = __ldg(reinterpret_cast<const uint4*>(source) + i % kQuads);
    }
    return __syncwarp();  // Its own record is now there, too.
  }
#endif
  *to = *from;
}

/// Sets `count` values from `first`, where the next item mostly sets the `count` after those.
template <class T>
FLES_INLINE void fill_in_row(T* first, int count, T value) {
#ifdef __CUDA_ARCH__
  if (is_warp_in_row(first, count)) {
    T* const own = first - lane_in_warp() * (count - 1);
    for (int i = 0; i < count; ++i) own[i * kWarpThreads] = value;
    return __syncwarp();  // Its own values are now set, too.
  }
#endif
  for (int i = 0; i < count; ++i) first[i] = value;
}

}  // namespace fles
