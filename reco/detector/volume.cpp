#include "reco/detector/volume.hpp"

#include <algorithm>
#include <cmath>

#include "reco/detector/field_survey.hpp"
#include "reco/detector/layout.hpp"

namespace fles {
namespace {

constexpr int kLeastCellsInTracker = 40;
constexpr int kCellsPerStep = 8;
constexpr int kLeastStepsInTracker = 3;
constexpr double kMostCellsBeyond = 400;

/// The least-squares fit in the cell around `centre`, by Gauss's rule of two points each way.
FieldCell<float> fit_cell(const FieldMap& map, const Vec3<double>& corner, const Vec3<double>& size,
                          const Vec3<double>& centre) {
  const double offset = 1 / std::sqrt(12.0);
  Vec3<double> mean{};
  FieldCell<double> cell{};
  for (unsigned point = 0; point < 8; ++point) {
    const auto side = [&](unsigned axis) { return ((point >> axis) & 1U) != 0 ? offset : -offset; };
    const Vec3<double> at = centre + Vec3<double>{side(0), side(1), side(2)};
    const auto [x, y, z] = map.at(corner.x + at.x * size.x, corner.y + at.y * size.y, corner.z + at.z * size.z);
    const Vec3<double> share = Vec3<double>{x, y, z} * 0.125;
    mean = mean + share;
    cell.per_x = cell.per_x + share * (1 / side(0));
    cell.per_y = cell.per_y + share * (1 / side(1));
    cell.per_z = cell.per_z + share * (1 / side(2));
  }
  cell.at_corner = mean - cell.per_x * centre.x - cell.per_y * centre.y - cell.per_z * centre.z;
  return converted<float>(cell);
}

double station_reach(const Setup& setup) {
  constexpr double kUsualReach = 1;
  double reach = kUsualReach;
  for (std::size_t s = 0; s < setup.stations.size(); ++s) {
    const double gap = setup.z_of(s) - (s == 0 ? start_z_of(setup) : setup.z_of(s - 1));
    if (gap > 0) reach = std::min(reach, gap / 3);
  }
  return reach;
}

}  // namespace

Volume::Volume(const Setup& setup) : model_(setup) {
  Vec2<double> half{};
  for (std::size_t s = 0; s < setup.stations.size(); ++s) {
    const auto [x, y] = extent_of(setup, s);
    half = {std::max(half.x, x), std::max(half.y, y)};
  }
  const double begin = start_z_of(setup);
  const double end = setup.stations.back().z;
  const int steps = std::max(steps_between(setup, begin, end), kLeastStepsInTracker);
  const int cells = std::max(kCellsPerStep * steps, kLeastCellsInTracker);
  const Vec3<double> size{2 * half.x / kVolumeCellsAcross, 2 * half.y / kVolumeCellsAcross, (end - begin) / cells};
  // The last cell on either side lies outside the map, and so has no field.
  const auto cells_beyond = [&](double cm) { return std::clamp(std::ceil(cm / size.z), 0.0, kMostCellsBeyond) + 1; };
  const FieldMap::Axis& axis = setup.field.axes[2];
  const bool has_field = !setup.field.values.empty();
  const double before = cells_beyond(has_field ? begin - axis.first : 0);
  const double behind =
      cells_beyond(has_field ? axis.first + axis.step * static_cast<double>(axis.nodes - 1) - end : 0);
  const auto along = static_cast<int>(before + cells + behind);
  const Vec3<double> corner{-half.x, -half.y, begin - before * size.z};

  double strongest = 0;
  for (int k = 0; k < along; ++k) {
    const double z = corner.z + (k + 0.5) * size.z;
    const auto [bx, by, bz] = setup.field.at(setup.target.position[0], setup.target.position[1], z);
    strongest = std::max(strongest, std::sqrt(bx * bx + by * by + bz * bz));
    for (int j = 0; j < kVolumeCellsAcross; ++j) {
      for (int i = 0; i < kVolumeCellsAcross; ++i) {
        cells_.push_back(fit_cell(setup.field, corner, size, {i + 0.5, j + 0.5, k + 0.5}));
      }
    }
  }
  view_ = {.detector = model_.view(),
           .cells = cells_.data(),
           .corner = converted<float>(corner),
           .cells_per_cm = converted<float>(Vec3<double>{1 / size.x, 1 / size.y, 1 / size.z}),
           .cells_along = static_cast<float>(along),
           .strongest_field = static_cast<float>(strongest),
           .length = static_cast<float>(end - begin),
           .steps_per_cm = static_cast<float>(steps / (end - begin)),
           .station_reach = static_cast<float>(station_reach(setup))};
}

}  // namespace fles
