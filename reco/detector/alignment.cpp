#include "reco/detector/alignment.hpp"

#include <bit>
#include <map>
#include <set>

#include "reco/detector/setup_checks.hpp"

namespace fles {
namespace {

std::map<std::int32_t, const SensorGeometry*> sensors_by_number(const Setup& setup) {
  std::map<std::int32_t, const SensorGeometry*> sensors;
  for (const SensorGeometry& sensor : setup.sensors) sensors[sensor.number] = &sensor;
  return sensors;
}

Hit at_time_of(const Hit& given, Hit moved) {
  moved.time = given.time;
  return moved;
}

Vec3<float> in_single(const std::array<double, 3>& a) { return converted<float>(Vec3<double>{a[0], a[1], a[2]}); }

}  // namespace

Displacement Displacement::of(const Alignment& alignment, const std::array<double, 3>& centre) {
  // Cayley's formula gives an exact rotation without a sine, which machines may round differently.
  const auto [x, y, z] = alignment.rotation;
  const double scale = 1 / (1 + (x * x + y * y + z * z) / 4);
  const auto row = [&](double a, double b, double c) { return in_single({a * scale, b * scale, c * scale}); };
  return {
      alignment.sensor,
      in_single(centre),
      in_single(alignment.shift),
      {row(-(y * y + z * z) / 2, x * y / 2 - z, x * z / 2 + y), row(x * y / 2 + z, -(x * x + z * z) / 2, y * z / 2 - x),
       row(x * z / 2 - y, y * z / 2 + x, -(x * x + y * y) / 2)},
      static_cast<float>(alignment.time_offset)};
}

Displacement Displacement::reversed() const {
  const auto& [a, b, c] = turn;
  return {sensor, centre + shift, shift * -1.0F, {{{a.x, b.x, c.x}, {a.y, b.y, c.y}, {a.z, b.z, c.z}}}, -time_offset};
}

AlignmentTable::AlignmentTable(const Setup& setup) : stations_(static_cast<int>(setup.station_count())) {
  if (setup.alignment.empty()) return;
  places_ = static_cast<int>(std::bit_ceil(2 * setup.alignment.size()));
  displacements.resize(stations_ + places_);
  const auto sensors = sensors_by_number(setup);
  for (const Alignment& row : setup.alignment) {
    if (row.sensor == kNoSensor) {
      displacements[row.station] = Displacement::of(row, {0, 0, setup.z_of(row.station)});
    } else {
      displacements[view().row_of(row.sensor)] = Displacement::of(row, sensors.at(row.sensor)->centre);
    }
  }
}

Hit AlignmentTable::at_aligned_place(const Hit& hit) const { return at_time_of(hit, view().aligned(hit)); }

Hit AlignmentTable::at_design_place(const Hit& hit) const {
  return view().moves(hit) ? at_time_of(hit, view().displacement_of(hit).reversed().moved(hit)) : hit;
}

void validate_alignment(const Setup& setup) {
  constexpr double kLargestShift = 10;
  constexpr double kLargestRotation = 0.2;
  constexpr double kLargestTimeOffset = 1e4;
  const auto sensors = sensors_by_number(setup);
  std::vector<HitLimits> limits;
  for (std::size_t s = 0; s < setup.stations.size() && !setup.alignment.empty(); ++s)
    limits.push_back(HitLimits::of(setup, s));
  std::set<std::pair<std::size_t, std::int32_t>> seen;
  for (std::size_t i = 0; i < setup.alignment.size(); ++i) {
    const Alignment& row = setup.alignment[i];
    const std::string place = checks::text("alignment[", i, "]");
    if (row.station >= setup.stations.size())
      throw SetupError(place + ".station", checks::text("the tracker has no station ", row.station));
    const auto sensor = sensors.find(row.sensor);
    if (row.sensor != kNoSensor && (sensor == sensors.end() || sensor->second->station != row.station))
      throw SetupError(place + ".sensor", checks::text("station ", row.station, " has no sensor ", row.sensor));
    if (!seen.emplace(row.station, row.sensor).second) throw SetupError(place, "an earlier row is for the same part");
    for (const double shift : row.shift)
      checks::require_between(place + ".shift", shift, -kLargestShift, kLargestShift);
    for (const double angle : row.rotation)
      checks::require_between(place + ".rotation", angle, -kLargestRotation, kLargestRotation);
    checks::require_between(place + ".time_offset", row.time_offset, -kLargestTimeOffset, kLargestTimeOffset);
    const double z = row.sensor == kNoSensor ? setup.z_of(row.station) : sensor->second->centre[2];
    if (!limits[row.station].holds_z(static_cast<float>(z + row.shift[2])))
      throw SetupError(place + ".shift", "it ends nearer to another plane than to its own");
  }
}

}  // namespace fles
