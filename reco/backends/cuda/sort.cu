#include <cub/device/device_radix_sort.cuh>

#include "reco/backends/cuda/sort.hpp"

namespace fles {
namespace {

/// CUB takes its count from the host, which knows only a bound. Keys of all ones fill the rest, and stay last.
__global__ void pad_keys(std::uint64_t* keys, Launch launch) {
  const int item = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (item < launch.most_items && (*launch.stop != 0 || item >= launch.end())) keys[item] = ~std::uint64_t{0};
}

}  // namespace

cudaError_t sort_on_gpu(const SortKeys& sort, const Launch& launch, cudaStream_t stream, void* scratch,
                        std::size_t& scratch_bytes) {
  constexpr int kThreads = 256;
  if (scratch != nullptr && launch.items.end != nullptr)
    pad_keys<<<launch.most_items / kThreads + 1, kThreads, 0, stream>>>(sort.keys, launch);
  return cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, sort.keys, sort.sorted, launch.most_items, sort.low_bit,
                                        sort.end_bit, stream);
}

cudaError_t load_a_kernel() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, pad_keys);
}

}  // namespace fles
