#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace fles {

/// A magnetic field on a regular grid, in cm and tesla. A map without values is no field.
struct FieldMap {
  struct Axis {
    double first = 0;
    double step = 1;
    std::size_t nodes = 0;
  };
  std::array<Axis, 3> axes;  ///< x, y and z.
  /// (bx, by, bz) of node (i, j, k) is at `(i * y nodes + j) * z nodes + k`.
  std::vector<std::array<float, 3>> values;
  double scale = 1;            ///< A factor of either sign on all values.
  bool ends_in_field = false;  ///< Whether the grid is meant to end in strong field where tracks fly.

  /// The scaled field, interpolated linearly along each axis. It is zero outside the grid.
  [[nodiscard]] std::array<double, 3> at(double x, double y, double z) const;
};

}  // namespace fles
