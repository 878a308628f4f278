#pragma once

#include <cstdint>
#include <memory>

#include "proto/status.pb.h"
#include "reco/data/slice_input.hpp"
#include "reco/detector/mapping.hpp"
#include "reco/detector/setup.hpp"

namespace fles::farm {

/// Counts a random sample of the digis and raw words by module. One thread uses it.
class OccupancyWatch {
 public:
  static constexpr std::uint64_t kLeastRowsPerSample = 32;
  /// So the host's work does not grow with a GPU's slices.
  static constexpr std::uint64_t kMostSamplesPerSlice = 8192;

  /// For a run of digis or raw words. Throws SetupError if the setup cannot be read out.
  OccupancyWatch(const Setup& setup, const Mapping& mapping);
  ~OccupancyWatch();

  /// What is to be stored with this slice. It is empty until there are as many samples as modules, so that small slices
  /// do not each take a byte for every module.
  [[nodiscard]] proto::Occupancy sample(const SliceInput& input);

 private:
  class Sampler;
  std::unique_ptr<Sampler> sampler_;
};

}  // namespace fles::farm
