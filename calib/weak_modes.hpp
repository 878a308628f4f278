#pragma once

#include <string>
#include <vector>

#include "calib/constants.hpp"

namespace fles::calib {

/// A distortion of the whole tracker that changes the residuals little or not at all.
struct WeakMode {
  std::string name;
  double error;        ///< The root mean square of how far it may have moved the parts; cm.
  bool is_determined;  ///< Whether the data have at least halved what the survey allows.
};

[[nodiscard]] std::vector<WeakMode> weak_modes(const Setup& setup, const Parts& parts, const Constants& motions);

}  // namespace fles::calib
