#include "io/hits/misplaced_hits.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "io/text/numbers.hpp"
#include "io/text/units.hpp"
#include "reco/detector/hit_limits.hpp"

namespace fles::io {
namespace {

/// A way to read the rows otherwise.
struct Reading {
  std::int64_t first_station = 0;
  double scale = 1;
  double shift = 0;
};

bool has_station(const Setup& setup, std::int64_t station) {
  return station >= 0 && static_cast<std::size_t>(station) < setup.station_count();
}

bool fits(const Setup& setup, const HitPlace& row, const Reading& reading) {
  if (row.station < reading.first_station) return false;
  const std::int64_t station = row.station - reading.first_station;
  const double z = row.z * reading.scale - reading.shift;
  return has_station(setup, station) && HitLimits::is_coordinate(static_cast<float>(z)) &&
         HitLimits::of(setup, static_cast<std::size_t>(station)).holds_z(static_cast<float>(z));
}

/// A few rows may have faults of their own.
bool most_fit(const Setup& setup, std::span<const HitPlace> rows, const Reading& reading) {
  constexpr double kShare = 0.95;
  const auto count = std::ranges::count_if(rows, [&](const HitPlace& row) { return fits(setup, row, reading); });
  return count > 0 && static_cast<double>(count) >= kShare * static_cast<double>(rows.size());
}

/// To the millimetre, since the sensors are staggered.
double mean_shift(const Setup& setup, std::span<const HitPlace> rows) {
  double sum = 0;
  double count = 0;
  for (const HitPlace& row : rows) {
    if (!has_station(setup, row.station) || !std::isfinite(row.z)) continue;
    sum += row.z - setup.z_of(static_cast<std::size_t>(row.station));
    ++count;
  }
  return std::round(10 * sum / std::max(count, 1.0)) / 10;
}

std::string find_cause(const Setup& setup, std::span<const HitPlace> rows) {
  if (most_fit(setup, rows.subspan(1), {})) return "the rows after it fit, so the fault is in this row";
  const auto explains = [&](const Reading& reading) {
    return fits(setup, rows.front(), reading) && most_fit(setup, rows, reading);
  };
  const auto of_hits = std::ranges::find_if(
      kLengthUnits, [&](Unit unit) { return explains({.scale = unit.size() / setup.hit_file_unit}); });
  if (of_hits != kLengthUnits.end()) {
    const std::string name(of_hits->name);
    return "the hits seem to be in " + name + ": declare hit_length = \"" + name + "\" under [units] in the setup";
  }
  const auto of_setup =
      std::ranges::find_if(kLengthUnits, [&](Unit unit) { return explains({.scale = 1 / unit.size()}); });
  if (of_setup != kLengthUnits.end()) {
    return "the setup seems to be in " + std::string(of_setup->name) +
           ": declare its length and the hit_length under [units]";
  }
  if (explains({.first_station = 1})) return "the file seems to count stations from 1, but they count from 0";
  const double shift = mean_shift(setup, rows);
  if (explains({.shift = shift})) {
    return "the hits lie about " + to_text(std::abs(shift)) + (shift > 0 ? " cm behind" : " cm before") +
           " their stations: the origin of z seems to differ from the setup's";
  }
  return "no unit, numbering or origin makes the rows fit: check that the setup is theirs";
}

}  // namespace

std::string explain_misplaced(const Setup& setup, std::span<const HitPlace> rows) {
  const auto [station, z] = rows.front();
  const std::string name = "station " + std::to_string(station);
  const std::string fault =
      has_station(setup, station)
          ? "z = " + to_text(z) + " is far from " + name +
                " at z = " + to_text(setup.z_of(static_cast<std::size_t>(station))) +
                (setup.hit_file_unit == 1 ? "" : " (in cm)")
          : name + " is not in the setup, which has stations 0 to " + std::to_string(setup.station_count() - 1);
  return fault + "; " + find_cause(setup, rows);
}

}  // namespace fles::io
