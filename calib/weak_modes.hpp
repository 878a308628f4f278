#pragma once

#include <string>
#include <vector>

#include "calib/constants.hpp"

namespace fles::calib {

/// A distortion of the whole tracker that changes the residuals little or not at all.
struct WeakMode {
  std::string name;
  double size, error;  ///< By how much the constants have moved the parts in it, as a root mean square; cm.
  bool is_determined;  ///< Whether the data have at least halved what the survey allows.
};

[[nodiscard]] std::vector<WeakMode> weak_modes(const Setup& setup, const Parts& parts, const Constants& motions);

}  // namespace fles::calib
