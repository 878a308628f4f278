#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "reco/backends/executor.hpp"

namespace fles {

struct SelectionStage;

/// The stages, compiled for one instruction set.
struct CpuCode {
  std::string_view name;
  int lanes;
  void (*launch)(const Stage&, const Launch&);
  void (*double_fit)(const Stage&, const Launch&);  ///< Takes FitOwnTracks only.
  void (*select)(const SelectionStage&, const Launch&);
};

[[nodiscard]] CpuCode scalar_code();
/// The SIMD code that this build has and this CPU can run, widest first.
[[nodiscard]] std::vector<CpuCode> usable_simd_code();

/// Does the work of that stage on its first `count` items, somewhere else.
using OtherFit = std::function<void(const FitOwnTracks& stage, int count)>;

[[nodiscard]] std::unique_ptr<Executor> make_cpu_executor(const CpuCode& code, OtherFit other_fit = {});

// One translation unit each, with its own compiler flags.
void launch_scalar(const Stage& stage, const Launch& launch);
void launch_sse2(const Stage& stage, const Launch& launch);
void launch_avx2(const Stage& stage, const Launch& launch);
void launch_avx512(const Stage& stage, const Launch& launch);
void double_fit_scalar(const Stage& stage, const Launch& launch);
void double_fit_sse2(const Stage& stage, const Launch& launch);
void double_fit_avx2(const Stage& stage, const Launch& launch);
void double_fit_avx512(const Stage& stage, const Launch& launch);

}  // namespace fles
