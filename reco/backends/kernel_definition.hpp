#pragma once

#include "reco/exec/kernel.hpp"

// A file under kernels/ is compiled once for each Isa, and lists its algorithm's stages with FLES_KERNEL. The scalar
// compilation also makes each stage's table of codes. FLES_HAS_* tell it which of the others exist.

#if defined(__CUDACC__)
#include "reco/backends/cuda/launch.cuh"
#else
#include "reco/backends/cpu/launch.hpp"
#endif
#ifdef FLES_SIMD_ARCH
#include "reco/backends/cpu/simd_lanes.hpp"
#endif

namespace fles {

template <class S>
void run_scalar(const void* stage, const Launch& launch, const DeviceQueue* queue);
template <class S>
void run_sse2(const void* stage, const Launch& launch, const DeviceQueue* queue);
template <class S>
void run_avx2(const void* stage, const Launch& launch, const DeviceQueue* queue);
template <class S>
void run_avx512(const void* stage, const Launch& launch, const DeviceQueue* queue);
template <class S>
void run_cuda(const void* stage, const Launch& launch, const DeviceQueue* queue);

/// A stage may ask for lanes of another `Real` than float.
template <class S>
struct RealOf {
  using Type = float;
};
template <class S>
requires requires { typename S::Real; }
struct RealOf<S> {
  using Type = typename S::Real;
};

#if defined(__CUDACC__)

template <class S>
void run_cuda(const void* stage, const Launch& launch, const DeviceQueue* queue) {
  run_on_gpu(*static_cast<const S*>(stage), launch, *queue);
}

#define FLES_KERNEL(...) template void run_cuda<__VA_ARGS__>(const void*, const Launch&, const DeviceQueue*)

#elif defined(FLES_SIMD_ARCH)

template <class S>
void FLES_SIMD_RUN(const void* stage, const Launch& launch, const DeviceQueue* /*queue*/) {
  run_on_cpu<SimdLanes<typename RealOf<S>::Type, xsimd::FLES_SIMD_ARCH>>(*static_cast<const S*>(stage), launch);
}

#define FLES_KERNEL(...) template void FLES_SIMD_RUN<__VA_ARGS__>(const void*, const Launch&, const DeviceQueue*)

#else

template <class S>
void run_scalar(const void* stage, const Launch& launch, const DeviceQueue* /*queue*/) {
  run_on_cpu<OneLane<typename RealOf<S>::Type>>(*static_cast<const S*>(stage), launch);
}

template <class S>
constexpr Kernel make_kernel(std::string_view name) {
  Kernel kernel{name, MakesList<S>, {run_scalar<S>}};
#ifdef FLES_HAS_SSE2
  kernel.codes[static_cast<std::size_t>(Isa::kSse2)] = run_sse2<S>;
#endif
#ifdef FLES_HAS_AVX2
  kernel.codes[static_cast<std::size_t>(Isa::kAvx2)] = run_avx2<S>;
#endif
#ifdef FLES_HAS_AVX512
  kernel.codes[static_cast<std::size_t>(Isa::kAvx512)] = run_avx512<S>;
#endif
#ifdef FLES_HAS_CUDA
  kernel.codes[static_cast<std::size_t>(Isa::kCuda)] = run_cuda<S>;
#endif
  return kernel;
}

template <class S>
extern const Kernel kKernel;

template <class S>
const Kernel& kernel_of() {
  return kKernel<S>;
}

#define FLES_KERNEL(...)                                                          \
  template <>                                                                     \
  constexpr Kernel kKernel<__VA_ARGS__> = make_kernel<__VA_ARGS__>(#__VA_ARGS__); \
  template const Kernel& kernel_of<__VA_ARGS__>()

#endif

}  // namespace fles
