#include "reco/backends/cpu/executor.hpp"

#include <cstring>
#include <new>

#include "reco/backends/cpu/radix_sort.hpp"
#include "reco/exec/timed.hpp"

namespace fles {
namespace {

constexpr std::align_val_t kAlignment{64};

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const CpuCode& code, OtherFit other_fit) : code_(code), other_fit_(std::move(other_fit)) {}

  [[nodiscard]] bool shares_host_memory() const override { return true; }
  // Not as columns: most of a list's room is never touched, and huge pages would make it real.
  [[nodiscard]] void* allocate(Memory /*memory*/, std::size_t bytes) override {
    return ::operator new(bytes, kAlignment);
  }
  void release(Memory /*memory*/, void* block) noexcept override { ::operator delete(block, kAlignment); }
  void copy(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  void fill(void* device, unsigned char byte, std::size_t bytes) override {
    timed(profile, "fill", [&] { std::memset(device, byte, bytes); });
  }
  void launch(const Kernel& kernel, const void* stage, const Launch& launch) override {
    timed(profile, kernel.name, [&] { start(kernel, stage, launch); });
  }
  void sort(const SortKeys& sort, const Launch& launch) override {
    if (*launch.stop == 0) timed(profile, "SortKeys", [&] { radix_sort(sort, launch.end()); });
  }
  void wait() override {}

 private:
  void start(const Kernel& kernel, const void* stage, const Launch& launch) {
    if (!other_fit_ || &kernel != &kernel_of<FitOwnTracks>()) return kernel.code_for(code_.isa)(stage, launch, nullptr);
    if (*launch.stop == 0 && *launch.items.end > 0)
      other_fit_(*static_cast<const FitOwnTracks*>(stage), *launch.items.end);
  }

  CpuCode code_;
  OtherFit other_fit_;
};

}  // namespace

Executor::~Executor() = default;

CpuCode scalar_code() { return {"scalar", 1, Isa::kScalar}; }

std::vector<CpuCode> usable_simd_code() {
  std::vector<CpuCode> usable;
#ifdef FLES_HAS_AVX512
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("bmi2")) {
    usable.push_back({"avx512", 16, Isa::kAvx512});
  }
#endif
#ifdef FLES_HAS_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
    usable.push_back({"avx2", 8, Isa::kAvx2});
#endif
#ifdef FLES_HAS_SSE2
  usable.push_back({"sse2", 4, Isa::kSse2});
#endif
  return usable;
}

std::unique_ptr<Executor> make_cpu_executor(const CpuCode& code, OtherFit other_fit) {
  return std::make_unique<CpuExecutor>(code, std::move(other_fit));
}

}  // namespace fles
