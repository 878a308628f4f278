#pragma once

#include "benchmarks/bench.hpp"
#include "benchmarks/stream.hpp"

// The sections that start real daemons.
namespace fles::bench {

/// `fles farm` beside `fles reco`, on one file and the same cores; and again with the GPUs, if there are any.
[[nodiscard]] Table local_farm(const Input& input, const Recording& recording, const Options& options);

/// From a source through a builder to a worker that does not reconstruct, beside bare ZeroMQ.
[[nodiscard]] Table transport(const Input& input, const Recording& recording, const Options& options);

/// The scheduler's daemon, among peers that answer at once.
[[nodiscard]] Table scheduler_rate(const Input& input, const Recording& recording, const Options& options);

/// The same with the sources and links of CBM, which announce a beam in real time.
[[nodiscard]] Table scheduler_at_beam(const Input& input, const Options& options);

}  // namespace fles::bench
