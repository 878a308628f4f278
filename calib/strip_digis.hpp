#pragma once

#include "reco/data/digis.hpp"
#include "reco/detector/sensors.hpp"

namespace fles::calib {

/// Calls `visit(row, module)` for each digi of an unmasked strip, with its module's place in `sensors`.
template <class Visit>
void for_each_strip_digi(const Sensors& sensors, const Digis& digis, const Visit& visit) {
  const SensorsView view = sensors.view();
  for (std::size_t row = 0; row < digis.size(); ++row) {
    const ModuleEntry& entry = view.find(digis.address[row]);
    if (!entry.is_pixels && digis.channel[row] < entry.channels && !view.is_masked(entry, digis.channel[row]))
      visit(row, static_cast<std::size_t>(entry.module));
  }
}

}  // namespace fles::calib
