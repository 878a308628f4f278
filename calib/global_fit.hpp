#pragma once

#include "calib/constants.hpp"
#include "calib/normal_equations.hpp"

namespace fles::calib {

/// Adds the survey to the equations, which it uses up, and moves the constants to their minimum. Returns by how much
/// that lowers the chi2. Throws std::runtime_error if they have none.
double solve(NormalEquations equations, const Parts& parts, Constants& constants);

}  // namespace fles::calib
