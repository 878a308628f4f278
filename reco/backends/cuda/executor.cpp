#include "reco/backends/cuda/executor.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <numeric>

#include "reco/backends/cuda/queue.hpp"
#include "reco/backends/cuda/sort.hpp"
#include "reco/backends/cuda/stopwatch.hpp"
#include "reco/backends/cuda/stream.hpp"
#include "reco/data/column_memory.hpp"
#include "reco/exec/buffer.hpp"
#include "reco/reconstructor.hpp"

namespace fles {
namespace {

bool is_on_device(const void* place) {
  cudaPointerAttributes attributes{};
  check_cuda(cudaPointerGetAttributes(&attributes, place), "look up an address");
  return attributes.type == cudaMemoryTypeDevice;
}

class CudaExecutor final : public Executor {
 public:
  explicit CudaExecutor(int gpu) : gpu_(gpu), stream_(gpu) {
    constexpr int kBlocksPerProcessor = 24;
    int processors = 0;
    check_cuda(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, gpu), "query the GPU");
    most_blocks_ =
        std::min(kBlocksPerProcessor * processors, kMostGroups * kWarpsPerGroup * kWarpThreads / kBlockThreads);
    // A thread that waits sleeps, and leaves its core to others.
    check_cuda(cudaEventCreateWithFlags(&done_, cudaEventBlockingSync | cudaEventDisableTiming), "create an event");
  }

  ~CudaExecutor() override {
    cudaSetDevice(gpu_);
    cudaStreamSynchronize(stream_.get());
    cudaEventDestroy(done_);
  }

  [[nodiscard]] bool shares_host_memory() const override { return false; }

  [[nodiscard]] void* allocate(Memory memory, std::size_t bytes) override {
    use_gpu();
    return stream_.allocate(memory, bytes);
  }

  void release(Memory memory, void* block) noexcept override {
    if (block == nullptr) return;
    cudaSetDevice(gpu_);
    stream_.release(memory, block);
  }

  void expect_column(const void* data) override {
    use_gpu();
    lock_if_reused(data, {[](void* block, std::size_t bytes) {
                            cudaHostRegister(block, bytes, cudaHostRegisterPortable);
                            return cudaGetLastError() == cudaSuccess;
                          },
                          [](void* block) {
                            cudaHostUnregister(block);
                            cudaGetLastError();
                          }});
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    use_gpu();
    if (bytes == 0) return;
    timed([&] { return is_on_device(to) ? "copy to the GPU" : "copy from the GPU"; },
          [&] { check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()), "copy"); });
  }

  void fill(void* device, unsigned char byte, std::size_t bytes) override {
    use_gpu();
    if (bytes == 0) return;
    timed([] { return "fill"; },
          [&] { check_cuda(cudaMemsetAsync(device, byte, bytes, stream_.get()), "fill memory"); });
  }

  void launch(const Kernel& kernel, const void* stage, const Launch& launch) override {
    if (launch.most_items == 0 && !kernel.makes_list) return;
    use_gpu();
    DeviceQueue queue{stream_.get(), most_blocks_, {}};
    if (kernel.makes_list) {
      queue.scratch = next_list_scratch(launch.most_items);
    }
    timed([&] { return kernel.name; }, [&] { kernel.code_for(Isa::kCuda)(stage, launch, &queue); });
    check_cuda(cudaGetLastError(), "launch a kernel");
  }

  void sort(const SortKeys& sort, const Launch& launch) override {
    if (launch.most_items == 0) return;
    use_gpu();
    std::size_t bytes = 0;
    check_cuda(sort_on_gpu(sort, launch, stream_.get(), nullptr, bytes), "plan a sort");
    void* const scratch = sort_scratch_.reserve(bytes);
    timed([] { return "SortKeys"; },
          [&] { check_cuda(sort_on_gpu(sort, launch, stream_.get(), scratch, bytes), "sort"); });
  }

  void wait() override {
    use_gpu();
    check_cuda(cudaEventRecord(done_, stream_.get()), "record an event");
    check_cuda(cudaEventSynchronize(done_), "finish its work");
    if (profile != nullptr) check_cuda(stopwatch_.report(*profile), "time its work");
  }

 private:
  /// Any thread may drive an executor, and each thread has its own current GPU.
  void use_gpu() const { check_cuda(cudaSetDevice(gpu_), "select the GPU"); }

  /// Lists take turns with two sets of sums, and each zeroes the other's, which spares a call for each.
  ListScratch next_list_scratch(int items) {
    const int warps = most_blocks_ * (kBlockThreads / kWarpThreads);
    unsigned long long* const sums = group_entries_.reserve(std::size_t{2} * kMostGroups);
    if (lists_ == 0) fill(sums, 0, kMostGroups * sizeof *sums);
    const bool is_odd = lists_ % 2 != 0;
    const ListScratch scratch{item_ends_.reserve(items),
                              warp_entries_.reserve(warps),
                              notes_.reserve(static_cast<std::size_t>(warps) * kNotesPerWarp),
                              warp_notes_.reserve(warps),
                              is_odd ? sums + kMostGroups : sums,
                              is_odd ? sums : sums + kMostGroups};
    ++lists_;
    return scratch;
  }

  template <class Name, class Queue>
  void timed(const Name& name, const Queue& queue) {
    profile == nullptr ? queue() : stopwatch_.time(stream_.get(), name(), queue);
  }

  int gpu_;
  CudaStream stream_;  ///< It outlives the buffers.
  int most_blocks_ = 0;
  cudaEvent_t done_ = nullptr;
  CudaStopwatch stopwatch_;
  Buffer<std::byte> sort_scratch_{*this};
  Buffer<int> item_ends_{*this}, warp_notes_{*this};
  Buffer<NotedPartners> notes_{*this};
  Buffer<long long> warp_entries_{*this};
  Buffer<unsigned long long> group_entries_{*this};
  std::uint64_t lists_ = 0;
};

Gpu examine(int number) {
  cudaDeviceProp properties{};
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check_cuda(cudaSetDevice(number), "select it");
  check_cuda(cudaGetDeviceProperties(&properties, number), "query it");
  check_cuda(load_a_kernel(), "load this build's code");
  check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "query its memory");
  return {number, properties.name, free_bytes};
}

std::vector<int> all_if_empty(std::vector<int> numbers, int count) {
  if (!numbers.empty()) return numbers;
  numbers.resize(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::string why_no_driver(cudaError_t status) {
  const auto text = [](int version) {
    return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
  };
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver is installed";
  if (status == cudaErrorInsufficientDriver) {
    return "the NVIDIA driver supports CUDA " + text(driver) + ", but this build needs " +
           text(CUDART_VERSION / 1000 * 1000);
  }
  return std::string("the NVIDIA driver offers no GPU (") + cudaGetErrorString(status) + ")";
}

}  // namespace

GpuSearch find_gpus(const std::vector<int>& numbers) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    return {{}, why_no_driver(status)};
  }
  GpuSearch search{{}, "no GPU was found"};
  for (const int number : all_if_empty(numbers, count)) {
    try {
      search.gpus.push_back(examine(number));
    } catch (const BackendError& error) {
      search.why_none =
          "GPU " + std::to_string(number) + " (this machine has " + std::to_string(count) + "): " + error.what();
      if (!numbers.empty()) return {{}, search.why_none};
    }
  }
  return search;
}

std::vector<GpuAddress> locate_gpus(const std::vector<int>& numbers) {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) count = 0;
  std::vector<GpuAddress> addresses;
  for (const int number : all_if_empty(numbers, count)) {
    cudaDeviceProp properties{};
    if (cudaGetDeviceProperties(&properties, number) != cudaSuccess) continue;
    addresses.push_back({number, properties.pciDomainID, properties.pciBusID, properties.pciDeviceID});
  }
  cudaGetLastError();
  return addresses;
}

std::unique_ptr<Executor> make_cuda_executor(int gpu) { return std::make_unique<CudaExecutor>(gpu); }

}  // namespace fles
