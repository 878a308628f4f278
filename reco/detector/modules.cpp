#include "reco/detector/modules.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <sstream>

#include "reco/detector/layout.hpp"

namespace fles {
namespace {

constexpr std::size_t kMostModules = 1 << 16;
constexpr std::uint32_t kMostLadders = 512;
constexpr std::uint32_t kMostOnHalfLadder = 32;

std::uint32_t address_of(Sensor sensor, std::size_t station, std::uint32_t ladder, std::uint32_t half,
                         std::uint32_t module) {
  return (sensor == Sensor::kStrips ? 2U : 1U) | static_cast<std::uint32_t>(station) << 4U | (ladder % 32) << 10U |
         half << 15U | module << 16U | (ladder / 32) << 21U | 1U << 28U;
}

std::string hexadecimal(std::uint32_t address) {
  std::ostringstream text;
  text << "0x" << std::hex << std::uppercase << address;
  return text.str();
}

double half_width(const Station& station) { return station.pitch() * kStripsPerSide / 2; }

void add_pixels(const std::string& place, const Station& station, std::size_t number, std::vector<Module>& modules) {
  const double columns = std::ceil(2 * station.half_size[0] / station.pitch());
  const double pixels = columns * std::ceil(2 * station.half_size[1] / station.pitch());
  if (pixels > std::numeric_limits<std::uint32_t>::max()) {
    throw SetupError(place + ".readout.pitch", "the station would have more than 2^32 pixels");
  }
  modules.push_back({address_of(Sensor::kPixels, number, 0, 0, 0),
                     number,
                     {0, 0, station.z},
                     station.half_size,
                     static_cast<std::uint32_t>(columns),
                     static_cast<std::uint32_t>(pixels)});
}

void add_ladders(const std::string& place, const Setup& setup, std::size_t number, std::vector<Module>& modules) {
  constexpr double kRounding = 1e-3;  // Of a ladder or a sensor: less than that does not call for another.
  const Station& station = setup.stations[number];
  const Readout& readout = station.readout;
  const double distance = std::abs(station.z - focus_of(setup)[2]);
  const double step = 2 * half_width(station) - readout.ladder_overlap;
  const double ladders = std::max(std::ceil(2 * station.half_size[0] / step - kRounding), 1.0);
  if (ladders > kMostLadders) throw SetupError(place + ".readout.pitch", "the station would need over 512 ladders");
  for (std::uint32_t ladder = 0; ladder < ladders; ++ladder) {
    const double x = (ladder - (ladders - 1) / 2) * step;
    const double z = station.z + (ladder % 2 == 1 ? readout.ladder_stagger : -readout.ladder_stagger);
    const double inner_edge = std::max(std::abs(x) - half_width(station), 0.0);
    double low = 0;
    for (std::uint32_t module = 0; low < station.half_size[1] * (1 - 1e-9); ++module) {
      if (module == kMostOnHalfLadder) {
        throw SetupError(place + ".readout.strip_lengths", "a half ladder would need over 32 sensors");
      }
      const double slope = std::sqrt(inner_edge * inner_edge + low * low) / distance;
      const auto size = std::ranges::lower_bound(readout.length_slopes, slope) - readout.length_slopes.begin();
      const double high = std::min(low + readout.strip_lengths[size], station.half_size[1]);
      for (const std::uint32_t half : {0U, 1U}) {
        Module& added = modules.emplace_back(Module{address_of(Sensor::kStrips, number, ladder, half, module),
                                                    number,
                                                    {x, (half == 0 ? 1 : -1) * (low + high) / 2, z},
                                                    {half_width(station), (high - low) / 2},
                                                    0,
                                                    2 * kStripsPerSide});
        if (readout.strip_numbering != StripNumbering::kReadoutEdge) continue;
        // Read-out edges face away from the beam, and every second ladder faces back.
        added.numbered_at = added.half_size[1];
        added.v[1] = half == 0 ? 1 : -1;
        added.u[0] = ladder % 2 == 1 ? -added.v[1] : added.v[1];
      }
      low = high;
    }
  }
}

Module module_of(const SensorGeometry& sensor, const Station& station) {
  constexpr double kWidthTolerance = 0.1;
  const std::string name = "sensor " + std::to_string(sensor.number);
  if (!sensor.address) throw SetupError("sensors.table", name + " has no address, which digis need");
  if (std::abs(sensor.half_size[0] / half_width(station) - 1) > kWidthTolerance) {
    throw SetupError("sensors.table", name + " has half_x = " + std::to_string(sensor.half_size[0]) +
                                          ", but 512 strips of its station's readout.pitch cover " +
                                          std::to_string(half_width(station)) + " cm");
  }
  return {.address = *sensor.address,
          .station = sensor.station,
          .centre = sensor.centre,
          .half_size = {half_width(station), sensor.half_size[1]},
          .columns = 0,
          .channels = 2 * kStripsPerSide,
          .numbered_at = sensor.strip_numbering == StripNumbering::kReadoutEdge ? sensor.half_size[1] : 0,
          .u = sensor.u,
          .v = sensor.v,
          .lorentz_shift = sensor.lorentz_shift,
          .sensor = sensor.number};
}

void add_strips(const std::string& place, const Setup& setup, std::size_t number, std::vector<Module>& modules) {
  constexpr double kLeastStereo = 0.5;
  constexpr double kSteepest = 60;
  const Station& station = setup.stations[number];
  const auto [front, back] = station.strip_angles_deg;
  if (std::abs(front - back) < kLeastStereo || std::max(std::abs(front), std::abs(back)) > kSteepest) {
    throw SetupError(place + ".strip_angles_deg",
                     "digis need front and back strips that cross, at angles within 60 degrees, such as [0, 7.5]");
  }
  const std::size_t before = modules.size();
  for (const ModuleConstants& constants : setup.modules) {
    if (!constants.placement || constants.placement->station != number) continue;
    modules.push_back({constants.address,
                       number,
                       constants.placement->centre,
                       {half_width(station), constants.placement->strip_length / 2},
                       0,
                       2 * kStripsPerSide});
    if (station.readout.strip_numbering == StripNumbering::kReadoutEdge)
      modules.back().numbered_at = modules.back().half_size[1];
  }
  for (const SensorGeometry& sensor : setup.sensors) {
    if (sensor.station == number) modules.push_back(module_of(sensor, station));
  }
  if (modules.size() == before) add_ladders(place, setup, number, modules);
}

void check_constants(const Setup& setup, const std::vector<Module>& modules) {
  std::map<std::uint32_t, const Module*> by_address;
  for (const Module& module : modules) {
    if (!by_address.emplace(module.address, &module).second) {
      throw SetupError("module", "two modules or sensors have the address " + hexadecimal(module.address));
    }
  }
  for (std::size_t i = 0; i < setup.modules.size(); ++i) {
    const ModuleConstants& constants = setup.modules[i];
    const std::string place = "module[" + std::to_string(i) + "]";
    const auto found = by_address.find(constants.address);
    if (found == by_address.end())
      throw SetupError(place + ".address", "no module has " + hexadecimal(constants.address));
    for (const std::uint32_t channel : constants.masked_channels) {
      if (channel >= found->second->channels) {
        throw SetupError(place + ".masked_channels", "the module has no channel " + std::to_string(channel));
      }
    }
  }
}

}  // namespace

std::vector<Module> lay_out_modules(const Setup& setup) {
  validate(setup);
  std::vector<Module> modules;
  for (std::size_t s = 0; s < setup.stations.size(); ++s) {
    const std::string place = "station[" + std::to_string(s) + "]";
    setup.stations[s].sensor == Sensor::kPixels ? add_pixels(place, setup.stations[s], s, modules)
                                                : add_strips(place, setup, s, modules);
  }
  if (modules.size() > kMostModules) throw SetupError("station", "the setup would have over 65536 modules");
  check_constants(setup, modules);
  return modules;
}

}  // namespace fles
