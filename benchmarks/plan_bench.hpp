#pragma once

#include "benchmarks/bench.hpp"

namespace fles::bench {

/// What a byte and a message of raw data cost each daemon, over TCP.
[[nodiscard]] Table daemon_rates(const Input& input, const Options& options);

/// The forecasts of `fles plan` beside real farms of other shapes than those that gave its costs.
[[nodiscard]] Table plan_check(const Input& input, const Options& options);

}  // namespace fles::bench
