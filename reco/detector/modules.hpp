#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "reco/detector/setup.hpp"

namespace fles {

inline constexpr int kStripsPerSide = 1024;

/// A sensor with its read-out, where the design puts it. A pixel station is one module.
///
/// In its local coordinates (x, y), side `s` has the strip `floor((x + (y - numbered_at) * tan(angle s) +
/// lorentz_shift[s]) / pitch) + 512`, modulo 1024: a slanted strip that leaves by one edge goes on from the other. A
/// pixel has the column `floor((x + half_size[0]) / pitch)`, and likewise the row. Nothing inside the station's hole is
/// sensitive.
struct Module {
  /// CBM's address: the system (2 strips, 1 pixels) from bit 0, the station from bit 4, the ladder from bit 10 (and
  /// from bit 21 its part above 31), the half ladder in bit 15, the module from bit 16, and the version 1 from bit 28.
  std::uint32_t address;
  std::size_t station;
  std::array<double, 3> centre;
  std::array<double, 2> half_size;
  std::uint32_t columns;  ///< Of pixels; 0 for strips.
  std::uint32_t channels;
  double numbered_at = 0;                        ///< The local y at which the strips have their numbers.
  std::array<double, 3> u{1, 0, 0}, v{0, 1, 0};  ///< The directions of its local x and y.
  std::array<double, 2> lorentz_shift{};
  std::int32_t sensor = kNoSensor;  ///< Its number in the setup's table of sensors.
};

/// All modules, by station. Throws SetupError for a setup that cannot be read out, such as one with parallel front and
/// back strips, or whose constants name no module or channel.
[[nodiscard]] std::vector<Module> lay_out_modules(const Setup& setup);

}  // namespace fles
