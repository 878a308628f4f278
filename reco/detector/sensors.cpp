#include "reco/detector/sensors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numbers>

#include "reco/data/units.hpp"
#include "reco/detector/hit_limits.hpp"

namespace fles {
namespace {

/// By their series, which every machine rounds alike; std::cos and std::sin are not held to that.
Vec2<double> cosine_and_sine(double angle) {
  constexpr int kTerms = 12;
  Vec2<double> sum{};
  double term = 1;
  for (int n = 0; n < 2 * kTerms; n += 2) {
    sum = sum + Vec2<double>{term, term * angle / (n + 1)};
    term *= -angle * angle / ((n + 1) * (n + 2));
  }
  return sum;
}

float tangent(double degrees) {
  const Vec2<double> turn = cosine_and_sine(degrees * std::numbers::pi / 180);
  return static_cast<float>(turn.y / turn.x);
}

PlacedModule placed(const Module& design, const Station& station, const ModuleConstants& constants) {
  const Readout& readout = station.readout;
  const std::array slant{tangent(station.strip_angles_deg[0]), tangent(station.strip_angles_deg[1])};
  const auto place_offset = [&](int side) {
    return static_cast<float>(std::remainder(design.numbered_at * slant[side] - design.lorentz_shift[side],
                                             kStripsPerSide * station.pitch()));
  };
  const auto [x, y, z] = design.centre;
  const Mat2<double> axes{design.u[0], design.v[0], design.u[1], design.v[1]};
  const Vec2<double> turn = cosine_and_sine(constants.rotation);
  return {
      .neighbour_ns = static_cast<int>(std::ceil(HitCuts::kNeighbourSigmas * readout.time_sigma)),
      .longest_ns = static_cast<int>(std::ceil(HitCuts::kLongestCluster * readout.time_sigma)),
      .pairing_ns = 1 + static_cast<int>(HitCuts::kPairingSigmas * std::numbers::sqrt2 * readout.time_sigma),
      .pitch = static_cast<float>(station.pitch()),
      .time_sigma = static_cast<float>(readout.time_sigma),
      .slant = slant,
      .place_offset = {place_offset(0), place_offset(1)},
      .per_slant = design.columns == 0 ? 1 / (slant[1] - slant[0]) : 0,
      .most_apart =
          static_cast<float>(design.half_size[1] * abs(slant[1] - slant[0]) + HitCuts::kEdgePitches * station.pitch()),
      .counts_offset = static_cast<float>(readout.threshold / readout.electrons_per_count - 0.5),
      .kev_per_count = static_cast<float>(readout.electrons_per_count * kKevPerElectron),
      .centre = converted<float>(Vec3<double>{x + constants.shift[0], y + constants.shift[1], z + constants.shift[2]}),
      .axes = converted<float>(Mat2<double>{turn.x, -turn.y, turn.y, turn.x} * axes),
      .z_axes = converted<float>(Vec2<double>{design.u[2], design.v[2]}),
      .design_centre = converted<float>(Vec2<double>{x, y}),
      .design_axes = converted<float>(axes),
      .hole_half_size = converted<float>(Vec2<double>{station.hole_half_size[0], station.hole_half_size[1]}),
      .time_offset = constants.time_offset,
      .exact_pitch = station.pitch(),
      .frame_ns = readout.frame_ns,
      .design = design};
}

void check_suits_station(const Setup& setup, const PlacedModule& module) {
  const HitLimits limits = HitLimits::of(setup, module.design.station);
  const std::string place = "station[" + std::to_string(module.design.station) + "]";
  const auto tilt = static_cast<float>(std::abs(module.design.u[2]) * module.design.half_size[0] +
                                       std::abs(module.design.v[2]) * module.design.half_size[1]);
  if (!limits.holds_z(module.centre.z - tilt) || !limits.holds_z(module.centre.z + tilt)) {
    throw SetupError(place + ".z", "its module at z = " + std::to_string(module.centre.z) +
                                       " is nearer to another plane; check ladder_stagger, centre and shift");
  }
  const double dt = module.is_pixels() ? static_cast<double>(module.frame_ns) / std::sqrt(12.0)
                                       : module.time_sigma / std::numbers::sqrt2;
  if (1.001 * dt > limits.max_dt) {
    throw SetupError(place + ".max_dt", "its read-out gives hits a time error of " + std::to_string(dt) + " ns");
  }
}

/// A hit depends on its clusters, on their other partners, and on whether each of those goes on.
std::int64_t reach_of(const PlacedModule& module) {
  const double pairing = HitCuts::kPairingSigmas * std::numbers::sqrt2 * module.time_sigma;
  const double own = module.is_pixels() ? static_cast<double>(module.frame_ns) / 2
                                        : 2 * pairing + module.longest_ns + module.neighbour_ns;
  return static_cast<std::int64_t>(own + std::abs(module.time_offset)) + 2;
}

}  // namespace

Sensors::Sensors(const Setup& setup) {
  const std::vector<Module> designs = lay_out_modules(setup);
  std::map<std::uint32_t, ModuleConstants> constants_of;
  for (const ModuleConstants& constants : setup.modules) constants_of[constants.address] = constants;
  entries.resize(std::bit_ceil(4 * designs.size()));
  entry_bits_ = std::countr_zero(entries.size());
  for (const Module& design : designs) {
    const ModuleConstants& constants = constants_of[design.address];
    const auto first_mask = static_cast<int>(masked_channels.size());
    masked_channels.insert(masked_channels.end(), constants.masked_channels.begin(), constants.masked_channels.end());
    std::sort(masked_channels.begin() + first_mask, masked_channels.end());
    const auto number = static_cast<int>(modules.size());
    entries[view().place_of(design.address)] = {design.address,  number,
                                                design.channels, design.columns != 0,
                                                first_mask,      static_cast<int>(masked_channels.size())};
    first_module.resize(design.station + 1, number);

    const PlacedModule& module = modules.emplace_back(placed(design, setup.stations[design.station], constants));
    for (const int side : {0, 1}) {
      const bool is_slanted = module.slant.at(side) != 0;
      const float offset = module.place_offset.at(side);
      sides.push_back({static_cast<float>(module.neighbour_ns), static_cast<float>(module.longest_ns),
                       static_cast<float>(is_slanted ? kStripsPerSide : 2 * kStripsPerSide), module.pitch,
                       module.time_sigma, module.counts_offset, offset,
                       is_slanted && offset != 0 ? module.width() : 0});
    }
    check_suits_station(setup, module);
    reach_ns_ = std::max(reach_ns_, reach_of(module));
    has_pixels_ |= module.is_pixels();
  }
}

}  // namespace fles
