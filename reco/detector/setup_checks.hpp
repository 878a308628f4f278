#pragma once

#include <sstream>
#include <string>

#include "reco/data/bounds.hpp"
#include "reco/detector/hit_limits.hpp"
#include "reco/detector/setup.hpp"

// What the checks of the tracker and of the detectors behind it share.
namespace fles::checks {

inline constexpr double kLargestLength = HitLimits::kLargestCoordinate;
inline constexpr double kLargestMaxDt = 1e6;

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

inline constexpr auto& require_between = require_within<SetupError>;

/// For a Station or a DownstreamLayer.
template <class Plane>
void validate_plane(const Plane& plane, const std::string& place, double previous_z) {
  require_between(place + ".z", plane.z, -kLargestLength, kLargestLength);
  if (!(static_cast<float>(plane.z) > static_cast<float>(previous_z))) {
    throw SetupError(place + ".z", text(plane.z, " is not behind the previous station at z = ", previous_z));
  }
  for (std::size_t axis = 0; axis < 2; ++axis) {
    require_between(place + ".half_size", plane.half_size[axis], 1e-3, kLargestLength);
    require_between(place + ".hole_half_size", plane.hole_half_size[axis], 0, kLargestLength);
  }
  if (plane.hole_half_size[0] >= plane.half_size[0] && plane.hole_half_size[1] >= plane.half_size[1]) {
    throw SetupError(place + ".hole_half_size", "the hole covers the whole station");
  }
  require_between(place + ".radiation_lengths", plane.radiation_lengths, 0, 100);
  require_between(place + ".max_dt", plane.largest_dt(), HitLimits::kSmallestError, kLargestMaxDt);
}

/// The tracker must be valid.
void validate_downstream(const Setup& setup);

}  // namespace fles::checks
