#pragma once

#include <array>
#include <vector>

#include "proto/status.pb.h"
#include "reco/data/slice_output.hpp"
#include "reco/detector/setup.hpp"
#include "reco/menu.hpp"

namespace fles::farm {

/// With the mass window of its cuts.
[[nodiscard]] proto::Status::Channel describe(const Channel& channel);

/// Sums up, at a worker, what a slice says about the state of detector and beam.
class QualityMeter {
 public:
  QualityMeter(const Setup& setup, const Menu& menu);

  /// `hits` are those of the core and its halo, in order of time. `output` must still hold all that was found.
  [[nodiscard]] proto::Quality measure(const Hits& hits, const SliceOutput& output) const;

 private:
  std::size_t stations_;
  std::array<double, 3> target_;
  std::vector<std::vector<double>> mass_bounds_;
};

}  // namespace fles::farm
