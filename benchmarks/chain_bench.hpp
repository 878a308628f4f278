#pragma once

#include <optional>

#include "benchmarks/cores.hpp"
#include "benchmarks/options.hpp"
#include "benchmarks/report.hpp"
#include "benchmarks/stream.hpp"

namespace fles::bench {

/// Reuses the result's memory, as a worker does.
void reconstruct(Reconstructor& reconstructor, const Stream& stream, Tracks& result);

/// Finder and fit together, from Hits in host memory to Tracks in host memory.
class ChainBench {
 public:
  ChainBench(const Setup& setup, const Recording& recording, const Options& options)
      : setup_(setup), recording_(recording), options_(options) {}

  /// `backend` is kSimd or kCuda.
  [[nodiscard]] Table stages(Backend backend) const;
  [[nodiscard]] Table batches(const Cores& cores) const;
  [[nodiscard]] Table rates() const;
  [[nodiscard]] Table lengths() const;
  [[nodiscard]] Table finders() const;
  /// gpu() with the combinatorial Kalman filter, whichever finder the options name.
  [[nodiscard]] Table gpu_ckf() const;
  Table threads();
  Table gpu();
  /// Uses the figures of threads() and gpu(), and measures them if they have not run.
  [[nodiscard]] Table farm_size();

  [[nodiscard]] Reconstructor on(Backend backend, int threads) const;
  [[nodiscard]] Stream cpu_stream(int threads) const;
  [[nodiscard]] Stream gpu_stream(const Reconstructor& reconstructor) const;

 private:
  struct Unit {
    std::string name;
    double rate;  ///< Collisions a second.
  };

  /// The time that one core needs for a collision of each stream, in ms.
  [[nodiscard]] std::vector<double> costs(const std::vector<Stream>& streams, std::vector<Tracks>& results) const;

  const Setup& setup_;
  const Recording& recording_;
  const Options& options_;
  std::optional<Unit> core_, gpu_;
  std::optional<std::string> why_no_gpu_;
};

}  // namespace fles::bench
