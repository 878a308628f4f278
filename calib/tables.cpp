#include "calib/tables.hpp"

#include <fmt/format.h>

#include <map>

#include "calib/new_setup.hpp"

namespace fles::calib {
namespace {

constexpr std::array kConstantNames{"shift_x",    "shift_y",    "shift_z",    "rotation_x",
                                    "rotation_y", "rotation_z", "time_offset"};

std::string constant_columns() {
  return fmt::format("{},sigma_{}", fmt::join(kConstantNames, ","), fmt::join(kConstantNames, ",sigma_"));
}

std::int32_t sensor_of(const Part& part) { return part.sensor == nullptr ? kNoSensor : part.sensor->number; }

/// For each part, the cells of constant_columns().
std::vector<std::string> constant_cells(const Calibration& calibration) {
  const Parts& parts = calibration.after->geometry.parts;
  const auto given = alignment_by_part(calibration.before->geometry.setup, parts);
  std::map<std::int32_t, double> of_digis;
  for (std::size_t m = 0; calibration.digi_clocks && m < calibration.digi_clocks->offsets.size(); ++m) {
    const auto [front, back] = calibration.digi_clocks->offsets[m];
    of_digis[calibration.digi_clocks->sensors.modules[m].design.sensor] = (front + back) / 2;
  }
  std::vector<std::string> cells;
  for (int part = 0; part < parts.size(); ++part) {
    Motion motion = calibration.motions.motion_of(part);
    for (std::size_t kind = 0; kind < motion.size(); ++kind) motion[kind] += given[part].first[kind];
    double clock = given[part].second + calibration.clocks.values[part] + of_digis[sensor_of(parts[part])];
    if (!calibration.station_clocks.empty()) clock += calibration.station_clocks[parts[part].station];
    const auto errors = calibration.motions.errors.begin() + part * kMotions;
    cells.push_back(fmt::format("{:.7f},{:.3f},{:.2g},{:.2g}", fmt::join(motion, ","), clock,
                                fmt::join(errors, errors + kMotions, ","), calibration.clocks.errors[part]));
  }
  return cells;
}

}  // namespace

std::string alignment_table(const Calibration& calibration) {
  const Geometry& geometry = calibration.after->geometry;
  const std::vector<std::string> cells = constant_cells(calibration);
  std::string text = "sensor,station," + constant_columns() + '\n';
  for (int part = 0; part < geometry.parts.size(); ++part) {
    const Part& own = geometry.parts[part];
    if (own.sensor != nullptr || geometry.setup.sensors.empty())
      text += fmt::format("{},{},{}\n", sensor_of(own), own.station, cells[part]);
  }
  return text;
}

std::string parts_table(const Calibration& calibration) {
  const Parts& parts = calibration.after->geometry.parts;
  const std::vector<std::string> cells = constant_cells(calibration);
  std::string text = "part,level,parent,station,sensor,x,y,z,hits_on_tracks," + constant_columns() + '\n';
  for (int part = 0; part < parts.size(); ++part) {
    const Part& own = parts[part];
    text += fmt::format("{},{},{},{},{},{:g},{},{}\n", part, kLevelNames.at(static_cast<std::size_t>(own.level)),
                        own.parent, own.station, sensor_of(own), fmt::join(own.centre, ","),
                        calibration.after->survey.parts[part].residuals[0].count, cells[part]);
  }
  return text;
}

std::string channels_table(const std::vector<BadChannel>& channels) {
  std::string text = "address,channel,state,digis,expected\n";
  for (const auto& [address, channel, is_hot, digis, expected] : channels)
    text += fmt::format("{:#010x},{},{},{},{:.3g}\n", address, channel, is_hot ? "hot" : "dead", digis, expected);
  return text;
}

std::string survey_table(const ResidualSurvey& survey) {
  const Parts& parts = survey.geometry.parts;
  std::string text = "sensor,station,hits,crossings,found";
  for (const char axis : {'x', 'y', 't'})
    text += fmt::format(",residuals_{0},mean_{0},sigma_mean_{0},pull_width_{0}", axis);
  text += '\n';
  for (std::size_t station = 0; station < survey.kept.size(); ++station) {
    for (const int leaf : parts.leaves_of(station)) {
      const PartSums& sums = survey.parts[leaf];
      text += fmt::format("{},{},{},{},{}", sensor_of(parts[leaf]), station, sums.hits, sums.crossings, sums.found);
      for (const ResidualSums& axis : sums.residuals) {
        text += axis.count < 2 ? fmt::format(",{},,,", axis.count)
                               : fmt::format(",{},{:.4g},{:.2g},{:.3g}", axis.count, axis.mean(), axis.error_of_mean(),
                                             axis.pull_width());
      }
      text += '\n';
    }
  }
  return text;
}

}  // namespace fles::calib
