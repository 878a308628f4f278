#pragma once

#include "benchmarks/bench.hpp"

namespace fles::bench {

/// From a flesnet archive to stored decisions: `fles reco` and `fles farm` as whole commands, and then each stage on
/// one core and on one GPU stream.
[[nodiscard]] Table pipeline(const Input& input, const Options& options);

}  // namespace fles::bench
