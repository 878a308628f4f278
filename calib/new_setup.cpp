#include "calib/new_setup.hpp"

#include <map>

namespace fles::calib {
namespace {

ModuleConstants& constants_of(std::uint32_t address, Setup& setup) {
  const auto known = std::ranges::find(setup.modules, address, &ModuleConstants::address);
  return known == setup.modules.end() ? setup.modules.emplace_back(ModuleConstants{.address = address}) : *known;
}

/// Further digits mean nothing, and would only make the files hard to read.
double in_steps_of(double steps_in_one, double value) { return std::round(value * steps_in_one) / steps_in_one + 0.0; }

}  // namespace

std::vector<std::pair<Motion, double>> alignment_by_part(const Setup& setup, const Parts& parts) {
  std::map<int, const Alignment*> rows;
  for (const Alignment& row : setup.alignment)
    rows[parts.of({.station = static_cast<std::uint8_t>(row.station), .sensor = row.sensor})] = &row;
  std::vector<std::pair<Motion, double>> all(parts.size());
  for (int part = 0; part < parts.size(); ++part) {
    const auto row = rows.find(rows.contains(part) ? part : static_cast<int>(parts[part].station));
    if (row == rows.end()) continue;
    const auto& [station, sensor, s, r, time_offset] = *row->second;
    all[part] = {carried({s[0], s[1], s[2], r[0], r[1], r[2]}, parts[row->first].centre, parts[part].centre),
                 time_offset};
  }
  return all;
}

std::vector<Alignment> corrected_alignment(const Setup& setup, const Parts& parts, const Constants& motions,
                                           const Constants& clocks) {
  const auto given = alignment_by_part(setup, parts);
  std::vector<Alignment> rows;
  for (int part = 0; part < parts.size(); ++part) {
    if (parts[part].level == Level::kLadder) continue;
    const Motion correction = motions.motion_of(part);
    const auto sum = [&](std::size_t kind) { return in_steps_of(1e7, given[part].first[kind] + correction[kind]); };
    rows.push_back({parts[part].station,
                    parts[part].sensor == nullptr ? kNoSensor : parts[part].sensor->number,
                    {sum(0), sum(1), sum(2)},
                    {sum(3), sum(4), sum(5)},
                    in_steps_of(1e3, given[part].second + clocks.values[part])});
  }
  return rows;
}

void take_beam_spot(const BeamSpot& spot, bool with_width, Setup& setup) {
  constexpr std::size_t kLeastForCentre = 10, kLeastForWidth = 50;
  constexpr double kNarrowest = 1e-3;
  if (!setup.has_target || spot.vertices < kLeastForCentre) return;
  for (std::size_t axis = 0; axis < 3; ++axis) setup.target.position[axis] = in_steps_of(1e5, spot.centre[axis]);
  if (with_width && spot.vertices >= kLeastForWidth)
    setup.target.beam_sigma = in_steps_of(1e4, std::max({spot.width[0], spot.width[1], kNarrowest}));
}

void mask_hot_channels(const std::vector<BadChannel>& channels, Setup& setup) {
  for (const BadChannel& bad : channels) {
    if (bad.is_hot) constants_of(bad.address, setup).masked_channels.push_back(bad.channel);
  }
}

void move_clocks_to_digis(const DigiClocks& clocks, Setup& setup, Mapping& mapping) {
  std::map<std::int32_t, double*> offset_of_sensor;
  for (Alignment& row : setup.alignment) offset_of_sensor[row.sensor] = &row.time_offset;
  std::map<std::uint32_t, std::array<double, 2>> offsets;
  for (std::size_t m = 0; m < clocks.offsets.size(); ++m) {
    const Module& module = clocks.sensors.modules[m].design;
    if (module.sensor == kNoSensor) continue;
    const double of_hits = std::exchange(*offset_of_sensor.at(module.sensor), 0);
    offsets[module.address] = {clocks.offsets[m][0] + of_hits, clocks.offsets[m][1] + of_hits};
    if (mapping.equipment.empty()) {
      double& known = constants_of(module.address, setup).time_offset;
      known = in_steps_of(1e3, known + offsets[module.address][0]);
    }
  }
  for (auto& [eq_id, links] : mapping.equipment) {
    for (std::optional<Asic>& asic : links) {
      if (!asic) continue;
      asic->time_offset_ns += std::llround(offsets[asic->address][asic->number / kAsicsPerSide]);
      for (std::size_t adc = 0; adc < kMaxAdc; ++adc) asic->walk_ns[adc] += clocks.walk[adc];
    }
  }
}

}  // namespace fles::calib
