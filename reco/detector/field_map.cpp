#include "reco/detector/field_map.hpp"

#include <algorithm>

namespace fles {

std::array<double, 3> FieldMap::at(double x, double y, double z) const {
  // In steps: rounding must not push a point on the grid's edge outside.
  constexpr double kEdgeTolerance = 1e-6;
  if (values.empty()) return {};
  const std::array position{x, y, z};
  std::array<std::size_t, 3> low{};
  std::array<double, 3> weight{};
  for (std::size_t a = 0; a < 3; ++a) {
    const double last = static_cast<double>(axes[a].nodes - 1);
    const double place = (position[a] - axes[a].first) / axes[a].step;
    if (!(place >= -kEdgeTolerance && place <= last + kEdgeTolerance)) return {};
    low[a] = static_cast<std::size_t>(std::clamp(place, 0.0, last - 1));
    weight[a] = std::clamp(place - static_cast<double>(low[a]), 0.0, 1.0);
  }
  std::array<double, 3> field{};
  for (std::size_t corner = 0; corner < 8; ++corner) {
    std::size_t node = 0;
    double share = scale;
    for (std::size_t a = 0; a < 3; ++a) {
      const std::size_t upper = (corner >> a) & 1U;
      node = node * axes[a].nodes + low[a] + upper;
      share *= upper != 0 ? weight[a] : 1 - weight[a];
    }
    for (std::size_t a = 0; a < 3; ++a) field[a] += share * values[node][a];
  }
  return field;
}

}  // namespace fles
