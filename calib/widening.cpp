#include "calib/widening.hpp"

#include "reco/tracking/kalman/filter.hpp"

namespace fles::calib {

Hit Widening::of(Hit hit, int part) const {
  const auto added = static_cast<float>(square(position) + (by_part.empty() ? 0 : square(by_part[part])));
  if (added > 0) {
    hit.dx = std::sqrt(square(hit.dx) + added);
    hit.dy = std::sqrt(square(hit.dy) + added);
  }
  if (time > 0 && hit.dt < kFrameTimeError) hit.dt = std::sqrt(square(hit.dt) + static_cast<float>(square(time)));
  return hit;
}

}  // namespace fles::calib
