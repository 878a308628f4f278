#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "reco/sts/modules.hpp"
#include "sim/options.hpp"
#include "sim/vector.hpp"

namespace fles::sim {

/// A module as it really is.
struct BuiltModule {
  Module design;
  Vector centre;
  double cos_rotation, sin_rotation;
  double time_offset;
  double radiation_lengths;
  std::vector<std::uint32_t> dead, hot;  ///< Channels, in order.

  /// A direction, or a point from the centre, along the sensor's own axes.
  [[nodiscard]] std::array<double, 2> own_axes(double x, double y) const {
    return {cos_rotation * x + sin_rotation * y, cos_rotation * y - sin_rotation * x};
  }
};

/// All the material at about one z.
struct Plane {
  double z;
  std::vector<std::uint32_t> modules{};  ///< In order of x.
  double reach = 0;                      ///< No module extends further from its centre in x.
  /// The station whose supports and cables these are, and their radiation lengths.
  std::optional<std::size_t> support{};
  double support_radiation_lengths = 0;
};

/// The detector as it really is: the setup, with the flaws that the options draw.
struct Apparatus {
  /// Throws SetupError.
  Apparatus(const Setup& given, const ResponseOptions& options, std::uint64_t seed);

  Setup setup;  ///< As far as the reconstruction may know it.
  std::vector<BuiltModule> modules;
  std::vector<Plane> planes;  ///< In order of z. The first is the back of the target.
  double target_thickness;    ///< Above zero.
  double largest_offset_ns = 0;
  std::array<double, 2> half_size{};  ///< Of a box around all stations.

  [[nodiscard]] const Station& station_of(const BuiltModule& module) const {
    return setup.stations[module.design.station];
  }
  /// Whether the module has silicon at this point of its own axes.
  [[nodiscard]] bool covers(const BuiltModule& module, const std::array<double, 2>& point) const;
};

[[nodiscard]] bool in_hole(const Station& station, double x, double y);

}  // namespace fles::sim
