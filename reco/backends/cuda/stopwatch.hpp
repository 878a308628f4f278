#pragma once

#include <cuda_runtime_api.h>

#include <string_view>
#include <vector>

#include "reco/profile.hpp"

namespace fles {

/// Times work on a stream with events, so the host need not wait for it. Failures show in report().
class CudaStopwatch {
 public:
  CudaStopwatch() = default;
  CudaStopwatch(const CudaStopwatch&) = delete;
  CudaStopwatch& operator=(const CudaStopwatch&) = delete;
  ~CudaStopwatch() {
    for (const Lap& lap : laps_) {
      cudaEventDestroy(lap.begin);
      cudaEventDestroy(lap.end);
    }
  }

  /// Times what `queue()` puts on the stream.
  template <class Queue>
  void time(cudaStream_t stream, std::string_view name, const Queue& queue) {
    if (used_ == laps_.size()) {
      Lap& added = laps_.emplace_back();
      cudaEventCreate(&added.begin);
      cudaEventCreate(&added.end);
    }
    Lap& lap = laps_[used_];
    lap.name = name;
    cudaEventRecord(lap.begin, stream);
    queue();
    cudaEventRecord(lap.end, stream);
    ++used_;
  }

  /// The stream must have finished.
  [[nodiscard]] cudaError_t report(Profile& profile) {
    for (std::size_t i = 0, laps = std::exchange(used_, 0); i < laps; ++i) {
      float milliseconds = 0;
      const cudaError_t status = cudaEventElapsedTime(&milliseconds, laps_[i].begin, laps_[i].end);
      if (status != cudaSuccess) return status;
      profile.add(laps_[i].name, milliseconds * 1e-3);
    }
    return cudaSuccess;
  }

 private:
  struct Lap {
    std::string_view name;
    cudaEvent_t begin, end;
  };

  std::vector<Lap> laps_;
  std::size_t used_ = 0;
};

}  // namespace fles
