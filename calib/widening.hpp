#pragma once

#include <cmath>
#include <vector>

#include "reco/data/hits.hpp"

namespace fles::calib {

/// What is added in quadrature to the hits' errors, for as long as their sensors may be out of place.
struct Widening {
  double position = 0;            ///< cm, in x and in y.
  double time = 0;                ///< ns
  std::vector<double> by_part{};  ///< More for the position. It may be empty.

  [[nodiscard]] Hit of(Hit hit, int part) const;
};

}  // namespace fles::calib
