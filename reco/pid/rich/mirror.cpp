#include "reco/pid/rich/mirror.hpp"

#include <cmath>
#include <numbers>

namespace fles::rich {
namespace {

double tan_cherenkov_of(const Optics& optics) { return sqrt(square(optics.refractive_index) - 1); }

Vec3<float> at(const std::array<double, 2>& y_and_z) {
  return {0, static_cast<float>(y_and_z[0]), static_cast<float>(y_and_z[1])};
}

}  // namespace

float electron_radius(const Optics& optics) {
  return static_cast<float>(optics.mirror_radius / 2 * tan_cherenkov_of(optics));
}

Mirror Mirror::of(const DownstreamLayer& layer) {
  const Optics& optics = layer.optics;
  // Rounding to single precision hides the last bit, in which libraries differ.
  const double tilt = optics.camera_tilt_deg * std::numbers::pi / 180;
  return {static_cast<float>(layer.z),
          at(optics.mirror_centre),
          static_cast<float>(optics.mirror_radius),
          at(optics.camera_centre),
          at({std::cos(tilt), std::sin(tilt)}),
          at({-std::sin(tilt), std::cos(tilt)}),
          static_cast<float>(tan_cherenkov_of(optics))};
}

float Mirror::flight_ns(float z) const {
  const auto length = [](const Vec3<float>& a) { return sqrt(square(a.y) + square(a.z)); };
  const Vec3<float> apex = centre + Vec3<float>{0, 0, radius};
  return (length(apex - Vec3<float>{0, 0, z}) + length(camera_centre - apex)) / kLightSpeed;
}

}  // namespace fles::rich
