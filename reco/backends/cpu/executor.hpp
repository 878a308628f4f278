#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "reco/exec/executor.hpp"

namespace fles {

struct FitOwnTracks;

[[nodiscard]] CpuCode scalar_code();
/// The SIMD code that this build has and this CPU can run, widest first.
[[nodiscard]] std::vector<CpuCode> usable_simd_code();

/// Does the work of that stage on its first `count` items, somewhere else.
using OtherFit = std::function<void(const FitOwnTracks& stage, int count)>;

[[nodiscard]] std::unique_ptr<Executor> make_cpu_executor(const CpuCode& code, OtherFit other_fit = {});

}  // namespace fles
