#include "reco/detector/model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "reco/data/units.hpp"
#include "reco/detector/field_survey.hpp"
#include "reco/detector/layout.hpp"
#include "reco/detector/tabulation.hpp"

namespace fles {
namespace {

using Triple = std::array<double, 3>;

Triple mean_field_from_target(const Setup& setup, const Triple& from, const Triple& point) {
  const int steps = std::max(16, samples_between(setup.field, from[2], point[2]) / 2);
  Triple sum{};
  for (int step = 0; step < steps; ++step) {
    const double f = (step + 0.5) / steps;
    const Triple field = setup.field.at(from[0] + f * (point[0] - from[0]), from[1] + f * (point[1] - from[1]),
                                        from[2] + f * (point[2] - from[2]));
    for (std::size_t a = 0; a < 3; ++a) sum[a] += field[a] * 2 * f / steps;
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

/// What field_towards() gives at a point of `station`, for each other station.
std::vector<Triple> fields_towards_all(const Setup& setup, const Triple& focus, std::size_t station,
                                       const Triple& point) {
  std::vector<Triple> means(setup.stations.size());
  for (const int step : {-1, 1}) {
    // The field's integral, and the integral of that.
    Triple once{}, twice{};
    for (std::size_t from = station, to = from + step; to < means.size(); from = std::exchange(to, to + step)) {
      const double from_z = setup.stations[from].z;
      const int samples = samples_between(setup.field, from_z, setup.stations[to].z);
      const double dz = (setup.stations[to].z - from_z) / samples;
      for (int sample = 0; sample < samples; ++sample) {
        const Triple b = field_on_line(setup.field, focus, point, from_z + (sample + 0.5) * dz);
        for (std::size_t a = 0; a < 3; ++a) {
          twice[a] += (once[a] + b[a] * dz / 2) * dz;
          once[a] += b[a] * dz;
        }
      }
      for (std::size_t a = 0; a < 3; ++a) means[to][a] = 2 * twice[a] / square(setup.stations[to].z - point[2]);
    }
  }
  return means;
}

void tabulate_pairs(std::vector<FieldNode<float>>& nodes, const Setup& setup) {
  const Triple focus = focus_of(setup);
  for (std::size_t s = 0; s < setup.stations.size(); ++s) {
    std::map<Triple, std::vector<Triple>> known;
    for (std::size_t other = 0; other < setup.stations.size(); ++other) {
      tabulate(nodes, setup.stations[s].z, extent_of(setup, s), [&](const Triple& point) {
        std::vector<Triple>& means = known[point];
        if (means.empty()) means = fields_towards_all(setup, focus, s, point);
        return means[other];
      });
    }
  }
}

/// The most probable loss grows a little faster than the thickness.
float dedx_per_kev(const Station& station) {
  constexpr double kUsualThickness = 0.032;
  constexpr double kLogarithm = 15;
  const double thickness = station.readout.thickness;
  if (station.sensor == Sensor::kPixels) return 0;
  return static_cast<float>(1e-3 / (thickness * (1 + portable_log(thickness / kUsualThickness) / kLogarithm)));
}

float dedx_ceiling_of(const Station& station) {
  constexpr double kFullStrips = 0.85;  // A slanted path is longer, and so gives less for each cm.
  constexpr int kMostCounts = 31;
  const Readout& readout = station.readout;
  return static_cast<float>(kFullStrips * (readout.threshold + kMostCounts * readout.electrons_per_count) *
                            kKevPerElectron) *
         dedx_per_kev(station);
}

Vec2<float> to_vec(const std::array<double, 2>& pair) { return converted<float>(Vec2<double>{pair[0], pair[1]}); }

MaterialGrid append_material(std::vector<MaterialCell<float>>& cells, const Station& station) {
  if (station.material.values.empty()) return {};
  const auto& [x, y] = station.material.axes;
  const auto first = static_cast<int>(cells.size());
  for (std::size_t i = 0; i < x.nodes + 2; ++i) {
    for (std::size_t j = 0; j < y.nodes + 2; ++j) {
      const double thickness = station.radiation_lengths_at(x.first + (static_cast<double>(i) - 1) * x.step,
                                                            y.first + (static_cast<double>(j) - 1) * y.step);
      cells.push_back({static_cast<float>(thickness), static_cast<float>(scattering_variance(thickness)), {}});
    }
  }
  return {to_vec({x.first - 1.5 * x.step, y.first - 1.5 * y.step}), to_vec({1 / x.step, 1 / y.step}),
          to_vec({static_cast<double>(x.nodes + 2), static_cast<double>(y.nodes + 2)}), first};
}

/// See StationModel::scattering_from_target.
double scattering_from(const Setup& setup, double target_z, double z) {
  double miss = 0;  // The variance of the distance by which the track, drawn back, misses the target.
  for (const Station& station : setup.stations) {
    const double share = (station.z - target_z) / (z - target_z);
    if (share > 0 && share <= 1) miss += scattering_variance(station.radiation_lengths) * square(station.z - target_z);
  }
  return miss / square(z - target_z);
}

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

DetectorModel::DetectorModel(const Setup& setup)
    : alignment(setup),
      target(points_at_target(setup) ? setup.target : Target{.position = focus_of(setup), .beam_sigma = 0}),
      vertex_z(flight_origin_of(setup)[2]) {
  const auto from_target = [&, points = points_at_target(setup)](const Triple& p) {
    return points ? mean_field_from_target(setup, target.position, p) : Triple{};
  };
  for (std::size_t s = 0; s < setup.stations.size(); ++s) {
    const Station& station = setup.stations[s];
    const std::size_t following = std::min(s + 1, setup.stations.size() - 1);
    const Station& next = setup.stations[following];
    const std::array<double, 2> extent = extent_of(setup, s);
    const std::array<double, 2> next_extent = extent_of(setup, following);
    const std::array between{std::max(extent[0], next_extent[0]), std::max(extent[1], next_extent[1])};
    const auto [x, y] = outline_of(setup, s);
    const auto first_mask = static_cast<int>(masks.size());
    append_masks(masks, station);
    const int steps = steps_behind(setup, s);
    std::vector<FieldPlane<float>> behind;
    for (int plane = 1; plane < 2 * steps; ++plane)
      behind.push_back(
          tabulate_field(field, setup.field, station.z + (next.z - station.z) * plane / (2 * steps), between));
    if (station.sensor == Sensor::kStrips) dedx_ceiling = std::min(dedx_ceiling, dedx_ceiling_of(station));
    stations.push_back(
        {.field = tabulate_field(field, setup.field, station.z, extent),
         .field_behind = behind.front(),
         .field_from_target = tabulate(field, station.z, extent, from_target),
         .centre = to_vec({(x[0] + x[1]) / 2, (y[0] + y[1]) / 2}),
         .half_size = to_vec({(x[1] - x[0]) / 2, (y[1] - y[0]) / 2}),
         .hole_half_size = to_vec(station.hole_half_size),
         .radiation_lengths = static_cast<float>(station.radiation_lengths),
         .scattering = static_cast<float>(scattering_variance(station.radiation_lengths)),
         .material = append_material(material, station),
         .scattering_from_target = static_cast<float>(scattering_from(setup, target.position[2], station.z)),
         .max_dt = static_cast<float>(station.largest_dt()),
         .pixels = station.sensor == Sensor::kPixels,
         .first_mask = first_mask,
         .end_mask = static_cast<int>(masks.size()),
         .steps = steps,
         .dedx_per_kev = dedx_per_kev(station)});
  }
  if (is_field_smooth(setup)) return;
  first_pair_node = static_cast<int>(field.size());
  tabulate_pairs(field, setup);
}

DetectorView DetectorModel::view() const {
  return {.stations = stations.data(),
          .field = field.data(),
          .masks = masks.data(),
          .material = material.data(),
          .alignment = alignment.view(),
          .station_count = static_cast<int>(stations.size()),
          .target = converted<float>(Vec3<double>{target.position[0], target.position[1], target.position[2]}),
          .vertex_z = static_cast<float>(vertex_z),
          .beam_variance = static_cast<float>(square(target.beam_sigma)),
          .target_variance = static_cast<float>(square(target.thickness) / 12),
          .dedx_ceiling = dedx_ceiling,
          .first_pair_node = first_pair_node};
}

}  // namespace fles
