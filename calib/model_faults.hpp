#pragma once

#include "calib/normal_equations.hpp"

namespace fles::calib {

/// A fault of the model is the same for all tracks, and looks like a motion of the whole tracker. This gives the
/// equations of the positions a nuisance parameter along each such motion, and eliminates it. No number of tracks can
/// then measure that motion more finely than the model is right.
void allow_for_model_faults(const Parts& parts, NormalEquations& positions);

}  // namespace fles::calib
