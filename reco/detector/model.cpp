#include "reco/detector/model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace fles {
namespace {

using Triple = std::array<double, 3>;

/// The logarithm from square roots, which every C library rounds alike; std::log is not held to that.
double portable_log(double value) {
  constexpr int kHalvings = 16;
  for (int i = 0; i < kHalvings; ++i) value = std::sqrt(value);
  return (value - 1 / value) * (1 << (kHalvings - 1));
}

/// Highland's formula, squared.
double scattering_variance(double radiation_lengths) {
  if (radiation_lengths < 1e-9) return 0;
  return square(0.0136 * (1 + 0.038 * portable_log(radiation_lengths))) * radiation_lengths;
}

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

template <class FieldAt>
FieldPlane<float> tabulate(std::vector<FieldNode<float>>& nodes, double z, const std::array<double, 2>& half_size,
                           const FieldAt& field_at) {
  constexpr int kCentre = kFieldNodes / 2;
  const FieldPlane<float> plane{
      {static_cast<float>(kCentre / half_size[0]), static_cast<float>(kCentre / half_size[1])},
      static_cast<float>(nodes.size()),
      static_cast<float>(z)};
  for (int row = -kCentre; row <= kCentre; ++row) {
    for (int column = -kCentre; column <= kCentre; ++column) {
      const Triple b = field_at(Triple{half_size[0] * column / kCentre, half_size[1] * row / kCentre, z});
      nodes.push_back({converted<float>(Vec3<double>{b[0], b[1], b[2]}), 0});
    }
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

DetectorModel::DetectorModel(const Setup& setup) : target(setup.target) {
  const auto local = [&](const Triple& p) { return setup.field.at(p[0], p[1], p[2]); };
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
    stations.push_back({.field = tabulate(field, station.z, station.half_size, local),
                        .field_behind = tabulate(field, (station.z + next.z) / 2, between, local),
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
