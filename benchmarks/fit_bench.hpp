#pragma once

#include "benchmarks/cores.hpp"
#include "benchmarks/options.hpp"
#include "benchmarks/report.hpp"

// The fit on its own, on simulated tracks with a hit on every station.
namespace fles::bench {

[[nodiscard]] Table fit_ladder(const Setup& setup, const Options& options, const Cores& cores);
[[nodiscard]] Table fit_batches(const Setup& setup, const Options& options, const Cores& cores);

}  // namespace fles::bench
