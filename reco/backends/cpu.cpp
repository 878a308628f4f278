#include "reco/backends/cpu.hpp"

#include <cstring>
#include <new>

#include "reco/backends/selection_launch.hpp"
#include "reco/stopwatch.hpp"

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
    timed([] { return "fill"; }, [&] { std::memset(device, byte, bytes); });
  }
  void run(const Stage& stage, const Launch& launch) override {
    timed([&] { return name_of(stage); }, [&] { start(stage, launch); });
  }
  void wait() override {}

 private:
  void start(const Stage& stage, const Launch& launch) {
    const auto* const fit = other_fit_ ? std::get_if<FitOwnTracks>(&stage) : nullptr;
    if (fit == nullptr) return code_.launch(stage, launch);
    if (*launch.stop == 0 && *launch.items.end > 0) other_fit_(*fit, *launch.items.end);
  }

  template <class Name, class Work>
  void timed(const Name& name, const Work& work) {
    if (profile == nullptr) return work();
    const Stopwatch watch;
    work();
    const double seconds = watch.seconds();
    profile->add(name(), seconds);
  }

  CpuCode code_;
  OtherFit other_fit_;
};

}  // namespace

Executor::~Executor() = default;

CpuCode scalar_code() { return {"scalar", 1, launch_scalar, double_fit_scalar, select_scalar}; }

std::vector<CpuCode> usable_simd_code() {
  std::vector<CpuCode> usable;
#ifdef FLES_HAS_AVX512
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("bmi2")) {
    usable.push_back({"avx512", 16, launch_avx512, double_fit_avx512, select_avx512});
  }
#endif
#ifdef FLES_HAS_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
    usable.push_back({"avx2", 8, launch_avx2, double_fit_avx2, select_avx2});
#endif
#ifdef FLES_HAS_SSE2
  usable.push_back({"sse2", 4, launch_sse2, double_fit_sse2, select_sse2});
#endif
  return usable;
}

std::unique_ptr<Executor> make_cpu_executor(const CpuCode& code, OtherFit other_fit) {
  return std::make_unique<CpuExecutor>(code, std::move(other_fit));
}

}  // namespace fles
