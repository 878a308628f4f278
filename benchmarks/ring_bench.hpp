#pragma once

#include "benchmarks/options.hpp"
#include "benchmarks/report.hpp"

namespace fles::bench {

/// The RingFinder alone, scalar beside SIMD and against threads: on Options::ring_events, or on simulated collisions.
[[nodiscard]] Table rings(const Options& options);

}  // namespace fles::bench
