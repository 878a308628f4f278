#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <map>

#include "reco/backends/cuda/check.hpp"
#include "reco/backends/cuda/queue.hpp"
#include "reco/exec/executor.hpp"

namespace fles {

/// A stream with its memory. Its GPU must be the current one in every call but the first and the last.
///
/// cudaFree and cudaFreeHost wait for all streams of the GPU and hold up their launches meanwhile. So a buffer that
/// grows is freed in the order of this stream, or later with others.
class CudaStream {
 public:
  explicit CudaStream(int gpu) : gpu_(gpu) {
    check_cuda(cudaSetDevice(gpu), "select the GPU");
    check_cuda(cudaDeviceGetAttribute(&has_pools_, cudaDevAttrMemoryPoolsSupported, gpu), "query the GPU");
    check_cuda(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, kUrgentPriority), "create a stream");
  }

  ~CudaStream() {
    cudaSetDevice(gpu_);
    cudaStreamSynchronize(stream_);  // This also gives the pool's free memory back.
    free_retired();
    cudaStreamDestroy(stream_);
  }

  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;

  [[nodiscard]] cudaStream_t get() const { return stream_; }

  [[nodiscard]] void* allocate(Memory memory, std::size_t bytes) {
    void* block = nullptr;
    if (memory == Memory::kDevice) {
      check_cuda(has_pools_ != 0 ? cudaMallocAsync(&block, bytes, stream_) : cudaMalloc(&block, bytes),
                 "allocate GPU memory");
      return block;
    }
    check_cuda(cudaMallocHost(&block, bytes), "allocate pinned host memory");
    pinned_[block] = {bytes, false};
    return block;
  }

  /// Work that is queued may still use the block.
  void release(Memory memory, void* block) noexcept {
    constexpr std::size_t kMostRetiredBytes = std::size_t{32} << 20U;
    if (memory == Memory::kDevice) {
      has_pools_ != 0 ? cudaFreeAsync(block, stream_) : cudaFree(block);
      return;
    }
    Pinned& pinned = pinned_.find(block)->second;
    pinned.is_retired = true;
    retired_bytes_ += pinned.bytes;
    if (retired_bytes_ > kMostRetiredBytes) free_retired();
  }

 private:
  struct Pinned {
    std::size_t bytes;
    bool is_retired;
  };

  void free_retired() noexcept {
    for (const auto& [block, pinned] : pinned_) {
      if (pinned.is_retired) cudaFreeHost(block);
    }
    std::erase_if(pinned_, [](const auto& entry) { return entry.second.is_retired; });
    retired_bytes_ = 0;
  }

  int gpu_;
  int has_pools_ = 0;
  cudaStream_t stream_ = nullptr;
  std::map<void*, Pinned> pinned_;
  std::size_t retired_bytes_ = 0;
};

}  // namespace fles
