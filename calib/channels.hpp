#pragma once

#include <unordered_map>
#include <vector>

#include "calib/recording.hpp"
#include "reco/detector/sensors.hpp"

namespace fles::calib {

struct BadChannel {
  std::uint32_t address, channel;
  bool is_hot;  ///< Otherwise it is dead.
  std::uint64_t digis;
  double expected;  ///< By its neighbours.
};

/// Counts the digis of each channel that is not masked.
class ChannelCounts {
 public:
  explicit ChannelCounts(const Setup& setup);

  void add(const Chunk& chunk);

  /// In order of module and channel. Pixels are too many to be told dead.
  [[nodiscard]] std::vector<BadChannel> bad_channels() const;

  Sensors sensors;
  std::vector<std::vector<std::uint32_t>> strips;  ///< By module and channel. Empty for pixels.

 private:
  void find_bad_strips(std::size_t module, std::uint32_t side, std::vector<BadChannel>& bad) const;
  void find_hot_pixels(std::vector<BadChannel>& bad) const;

  std::unordered_map<std::uint64_t, std::uint32_t> pixels_;  ///< By module and channel. Rare ones are forgotten.
  std::vector<std::uint64_t> pixel_digis_;                   ///< By module.
};

}  // namespace fles::calib
