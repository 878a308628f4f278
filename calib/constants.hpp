#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "calib/parts.hpp"

namespace fles::calib {

/// For each Level, and each kind of constant: by how much a part may be out of place on what carries it.
using Tolerances = std::array<std::vector<double>, kLevelNames.size()>;

/// What a fit knows of all parts' constants of some kinds. Each is the whole of a part's, with what its carriers add.
/// The lists run part by part.
struct Constants {
  int kinds;
  Tolerances tolerances;  ///< Of the survey. Each fit renews them from what it has found.
  Tolerances first_tolerances{};
  std::vector<double> values{};
  std::vector<double> errors{};
  /// For each constant's own share: its error over its tolerance. It is 1 if the data add nothing.
  std::vector<double> ignorance{};
  /// Whether the data alone would give it a larger error than the first tolerance, even if all others were known.
  std::vector<bool> is_undetermined{};
  /// Draws of all constants' errors, with their correlations: after the fit, and from the survey alone.
  std::vector<std::vector<double>> draws{}, survey_draws{};

  [[nodiscard]] Motion motion_of(int part) const {
    Motion motion{};
    std::copy_n(values.begin() + part * kinds, kinds, motion.begin());
    return motion;
  }
};

}  // namespace fles::calib
