#pragma once

#include "benchmarks/chain_bench.hpp"

namespace fles::bench {

/// The Selector alone, from Tracks to Events: scalar beside SIMD, by stage and against threads.
[[nodiscard]] Table selection(const Setup& setup, const Options& options, const ChainBench& chain);

/// Tracking on `backend`, which is kSimd or kCuda, and selection on the cores: each alone, and both at once.
[[nodiscard]] Table tracking_with_selection(const Setup& setup, const Options& options, const ChainBench& chain,
                                            Backend backend);

}  // namespace fles::bench
