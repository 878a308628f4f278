#pragma once

#include <array>
#include <vector>

#include "calib/recording.hpp"
#include "reco/detector/mapping.hpp"
#include "reco/detector/sensors.hpp"

namespace fles::calib {

/// What is to be added to a digi's time for the ADC values 1 to 31, in whole ns.
using Walk = std::array<double, kMaxAdc>;

/// Leads from a digi's charge back to the ADC value of its word.
class AdcScale {
 public:
  AdcScale(const Sensors& sensors, const Mapping& mapping);

  /// From 0 for the ADC value 1.
  [[nodiscard]] std::size_t index_of(std::size_t module, std::uint32_t channel, std::uint16_t charge) const;

 private:
  struct Line {
    double offset = 1, gain = 1;
  };
  struct ModuleScale {
    std::array<Line, 2 * kAsicsPerSide> asics{};
    ChannelMap map = ChannelMap::kOlder;
  };

  std::vector<ModuleScale> modules_;
};

/// From neighbouring strips that one particle has fired, as they share their clock and their true time. The mean over
/// all digis is about zero. It is all zeros if the data show no walk.
[[nodiscard]] Walk find_walk(const Recording& recording, const Sensors& sensors, const AdcScale& scale);

}  // namespace fles::calib
