#pragma once

#include "benchmarks/options.hpp"
#include "benchmarks/report.hpp"
#include "benchmarks/stream.hpp"

namespace fles::bench {

/// The stages of an Identifier on one core, scalar beside SIMD. It takes `stream` if `setup` has detectors behind the
/// tracker, and otherwise simulates central collisions in the shipped muon and electron setups.
[[nodiscard]] Table downstream(const Setup& setup, const Stream& stream, const Options& options);

}  // namespace fles::bench
