#include "reco/backends/cpu/executor.hpp"

#include <cstring>
#include <new>

#include "reco/backends/cpu/radix_sort.hpp"
#include "reco/exec/timed.hpp"

namespace fles {
namespace {

constexpr std::size_t kPageBytes = 4096;
constexpr std::align_val_t kAlignment{kPageBytes};

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const CpuCode& code, OtherFit other_fit) : code_(code), other_fit_(std::move(other_fit)) {}

  [[nodiscard]] bool shares_host_memory() const override { return true; }
  // Not as columns: most of a list's room is never touched, and huge pages would make it real.
  [[nodiscard]] void* allocate(Memory /*memory*/, std::size_t bytes) override {
    // Columns that start at one place in their pages would compete for the same sets of the cache, row after row.
    constexpr std::size_t kStagger = 11 * 64;
    offset_ = (offset_ + kStagger) % kPageBytes;
    return static_cast<std::byte*>(::operator new(offset_ + bytes, kAlignment)) + offset_;
  }
  void release(Memory /*memory*/, void* block) noexcept override {
    ::operator delete(static_cast<std::byte*>(block) - reinterpret_cast<std::uintptr_t>(block) % kPageBytes,
                      kAlignment);
  }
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
  std::size_t offset_ = 0;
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
