#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "reco/detector/modules.hpp"
#include "sim/options.hpp"
#include "sim/physics/matter.hpp"
#include "sim/vector.hpp"

namespace fles::sim {

/// A module as it really is.
struct BuiltModule {
  Module design;
  Vector centre;
  Vector u, v;  ///< The directions of its local x and y.
  double time_offset;
  double radiation_lengths;
  std::vector<std::uint32_t> dead, hot;  ///< Channels, in order.

  /// A step, or a point from the centre, at constant z: where it meets the sensor along a line of these slopes.
  [[nodiscard]] std::array<double, 2> own_axes(double x, double y, double tx = 0, double ty = 0) const {
    const std::array along_u{u[0] - tx * u[2], u[1] - ty * u[2]};
    const std::array along_v{v[0] - tx * v[2], v[1] - ty * v[2]};
    const double area = along_u[0] * along_v[1] - along_v[0] * along_u[1];
    return {(along_v[1] * x - along_v[0] * y) / area, (along_u[0] * y - along_u[1] * x) / area};
  }

  /// How far it extends from its centre in x or y.
  [[nodiscard]] double reach(std::size_t axis) const {
    return std::abs(u[axis]) * design.half_size[0] + std::abs(v[axis]) * design.half_size[1];
  }
};

/// What a plane behind the tracker stands for.
struct MaterialPlane {
  enum class Kind { kAir, kLayer, kMirror, kAbsorber };

  Kind kind;
  std::uint32_t index = 0;  ///< Into the layers or the absorbers.
  double thickness = 0;     ///< Of the air, or of this step of the absorber; cm.
};

/// All the material at about one z.
struct Plane {
  double z;
  std::vector<std::uint32_t> modules{};  ///< In order of x.
  double reach = 0;                      ///< No module extends further from its centre in x.
  /// The station whose supports and cables these are, and their radiation lengths.
  std::optional<std::size_t> support{};
  double support_radiation_lengths = 0;
  std::optional<MaterialPlane> obstacle{};
};

/// The detector as it really is: the setup, with the flaws that the options draw.
struct Apparatus {
  /// Throws SetupError.
  Apparatus(const Setup& given, const ResponseOptions& options, std::uint64_t seed);

  Apparatus(const Apparatus&) = delete;
  Apparatus& operator=(const Apparatus&) = delete;

  Setup setup;  ///< As far as the reconstruction may know it.
  std::vector<BuiltModule> modules;
  std::vector<Plane> planes;  ///< In order of z. The first is the back of the target.
  double target_thickness;    ///< Above zero.
  double largest_offset_ns = 0;
  std::array<double, 2> half_size{};  ///< Of a box around the tracker.

  double tracker_end = 0;                        ///< The z of its last plane.
  double field_end = 0;                          ///< Behind this z and the tracker, particles fly straight.
  std::array<double, 2> downstream_half_size{};  ///< Of a box around the tracker and all layers.
  std::vector<Element> absorber_elements;
  const DownstreamLayer* rich = nullptr;  ///< In `setup`.

  [[nodiscard]] const Station& station_of(const BuiltModule& module) const {
    return setup.stations[module.design.station];
  }
  /// Whether the module has silicon at this point of its own axes.
  [[nodiscard]] bool covers(const BuiltModule& module, const std::array<double, 2>& point) const;
};

/// Of a Station or a DownstreamLayer.
template <class Design>
[[nodiscard]] bool in_hole(const Design& design, double x, double y) {
  return std::abs(x) < design.hole_half_size[0] && std::abs(y) < design.hole_half_size[1];
}

/// Whether a Station or a DownstreamLayer has material at this x and y.
template <class Design>
[[nodiscard]] bool covers(const Design& design, const Vector& point) {
  return std::abs(point[0]) < design.half_size[0] && std::abs(point[1]) < design.half_size[1] &&
         !in_hole(design, point[0], point[1]);
}

/// The gas and the mirror of a RICH fill what its entrance covers as seen from the target.
[[nodiscard]] inline bool in_sight(const DownstreamLayer& rich, const Vector& target, const Vector& point) {
  return covers(rich, sum(target, scaled(difference(point, target), (rich.z - target[2]) / (point[2] - target[2]))));
}

/// Where the mirror is furthest downstream.
[[nodiscard]] inline double end_of(const DownstreamLayer& rich) {
  return rich.optics.mirror_centre[1] + rich.optics.mirror_radius;
}

}  // namespace fles::sim
