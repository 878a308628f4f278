#include "reco/detector/model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "reco/detector/tabulation.hpp"

namespace fles {
namespace {

using Triple = std::array<double, 3>;

Triple mean_field_from_target(const Setup& setup, const Triple& point) {
  constexpr int kSteps = 16;
  const Triple& from = setup.target.position;
  Triple sum{};
  for (int step = 0; step < kSteps; ++step) {
    const double f = (step + 0.5) / kSteps;
    const Triple field = setup.field.at(from[0] + f * (point[0] - from[0]), from[1] + f * (point[1] - from[1]),
                                        from[2] + f * (point[2] - from[2]));
    for (std::size_t a = 0; a < 3; ++a) sum[a] += field[a] * 2 * f / kSteps;
  }
  return sum;
}

/// The least-squares plane through the field in the cell around (u, v), by Gauss's rule of two points each way.
template <class FieldAt>
FieldNode<float> fit_cell(double u, double v, const FieldAt& field_at) {
  const double offset = 1 / std::sqrt(12.0);
  Vec3<double> mean{};
  Vec3<double> per_u{};
  Vec3<double> per_v{};
  for (const double du : {-offset, offset}) {
    for (const double dv : {-offset, offset}) {
      const Triple b = field_at(u + du, v + dv);
      const Vec3<double> share = Vec3<double>{b[0], b[1], b[2]} * 0.25;
      mean = mean + share;
      per_u = per_u + share * (1 / du);
      per_v = per_v + share * (1 / dv);
    }
  }
  per_u.y = per_v.x = (per_u.y + per_v.x) / 2;
  return converted<float>(
      FieldNode<double>{mean - per_u * u - per_v * v, {per_u.x, per_u.y, per_v.y}, {per_u.z, per_v.z}});
}

template <class FieldAt>
FieldPlane<float> tabulate(std::vector<FieldNode<float>>& nodes, double z, const std::array<double, 2>& half_size,
                           const FieldAt& field_at) {
  const double cell = 2 * std::max(half_size[0], half_size[1]) / kFieldNodes;
  const FieldPlane<float> plane{static_cast<float>(1 / cell), static_cast<float>(nodes.size()), static_cast<float>(z),
                                0};
  // The map may end where the station does.
  const auto in_cm = [&](double cells, double half) {
    return std::clamp((cells - kFieldNodes / 2.0) * cell, -half, half);
  };
  const auto field_in_cells = [&](double u, double v) {
    return field_at(Triple{in_cm(u, half_size[0]), in_cm(v, half_size[1]), z});
  };
  for (int row = 0; row < kFieldNodes; ++row) {
    for (int column = 0; column < kFieldNodes; ++column)
      nodes.push_back(fit_cell(column + 0.5, row + 0.5, field_in_cells));
  }
  return plane;
}

Vec2<float> to_vec(const std::array<double, 2>& pair) { return converted<float>(Vec2<double>{pair[0], pair[1]}); }

void append_masks(std::vector<MaskedArea>& masks, const Station& station) {
  constexpr float kAll = std::numeric_limits<float>::infinity();
  if (station.masked) masks.push_back({-kAll, kAll, -kAll, kAll});
  for (const Area& area : station.masked_areas) {
    const Vec2<float> x = to_vec(area.x);
    const Vec2<float> y = to_vec(area.y);
    masks.push_back({x.x, x.y, y.x, y.y});
  }
}

}  // namespace

double portable_log(double value) {
  constexpr int kHalvings = 16;
  for (int i = 0; i < kHalvings; ++i) value = std::sqrt(value);
  return (value - 1 / value) * (1 << (kHalvings - 1));
}

double scattering_variance(double radiation_lengths) {
  if (radiation_lengths < 1e-9) return 0;
  return square(0.0136 * (1 + 0.038 * portable_log(radiation_lengths))) * radiation_lengths;
}

FieldPlane<float> tabulate_field(std::vector<FieldNode<float>>& nodes, const FieldMap& map, double z,
                                 const std::array<double, 2>& half_size) {
  return tabulate(nodes, z, half_size, [&](const Triple& p) { return map.at(p[0], p[1], p[2]); });
}

DetectorModel::DetectorModel(const Setup& setup) : target(setup.target) {
  const auto from_target = [&](const Triple& p) { return mean_field_from_target(setup, p); };
  double upstream = 0;  // The variance of the distance by which the track, drawn back, misses the target.
  for (std::size_t s = 0; s < setup.stations.size(); ++s) {
    const Station& station = setup.stations[s];
    const Station& next = setup.stations[std::min(s + 1, setup.stations.size() - 1)];
    const std::array between{std::max(station.half_size[0], next.half_size[0]),
                             std::max(station.half_size[1], next.half_size[1])};
    const double distance = station.z - target.position[2];
    const double scattering = scattering_variance(station.radiation_lengths);
    upstream += scattering * square(distance);
    const auto first_mask = static_cast<int>(masks.size());
    append_masks(masks, station);
    stations.push_back({.field = tabulate_field(field, setup.field, station.z, station.half_size),
                        .field_behind = tabulate_field(field, setup.field, (station.z + next.z) / 2, between),
                        .field_from_target = tabulate(field, station.z, station.half_size, from_target),
                        .half_size = to_vec(station.half_size),
                        .hole_half_size = to_vec(station.hole_half_size),
                        .radiation_lengths = static_cast<float>(station.radiation_lengths),
                        .scattering = static_cast<float>(scattering),
                        .scattering_from_target = static_cast<float>(upstream / square(distance)),
                        .max_dt = static_cast<float>(station.largest_dt()),
                        .pixels = station.sensor == Sensor::kPixels,
                        .first_mask = first_mask,
                        .end_mask = static_cast<int>(masks.size())});
  }
}

DetectorView DetectorModel::view() const {
  return {.stations = stations.data(),
          .field = field.data(),
          .masks = masks.data(),
          .station_count = static_cast<int>(stations.size()),
          .target = converted<float>(Vec3<double>{target.position[0], target.position[1], target.position[2]}),
          .beam_variance = static_cast<float>(square(target.beam_sigma)),
          .target_variance = static_cast<float>(square(target.thickness) / 12)};
}

}  // namespace fles
