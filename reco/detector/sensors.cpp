#include "reco/detector/sensors.hpp"

#include <bit>
#include <cmath>
#include <numbers>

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

PlacedModule as_designed(const Module& design, const Station& station) {
  const Readout& readout = station.readout;
  const std::array slant{tangent(station.strip_angles_deg[0]), tangent(station.strip_angles_deg[1])};
  return {.design = design,
          .centre = converted<float>(Vec3<double>{design.centre[0], design.centre[1], design.centre[2]}),
          .turn = {1, 0},
          .time_offset = 0,
          .exact_pitch = station.pitch(),
          .pitch = static_cast<float>(station.pitch()),
          .time_sigma = static_cast<float>(readout.time_sigma),
          .frame_ns = readout.frame_ns,
          .slant = slant,
          .per_slant = design.columns == 0 ? 1 / (slant[1] - slant[0]) : 0,
          .most_apart = static_cast<float>(design.half_size[1] * abs(slant[1] - slant[0]) +
                                           HitCuts::kEdgePitches * station.pitch()),
          .counts_offset = static_cast<float>(readout.threshold / readout.electrons_per_count - 0.5),
          .hole_half_size = converted<float>(Vec2<double>{station.hole_half_size[0], station.hole_half_size[1]}),
          .neighbour_ns = static_cast<int>(std::ceil(HitCuts::kNeighbourSigmas * readout.time_sigma)),
          .longest_ns = static_cast<int>(std::ceil(HitCuts::kLongestCluster * readout.time_sigma)),
          .masked = {}};
}

void apply(const ModuleConstants& constants, PlacedModule& module) {
  const std::array<double, 3>& centre = module.design.centre;
  const std::array<double, 3>& shift = constants.shift;
  module.centre = converted<float>(Vec3<double>{centre[0] + shift[0], centre[1] + shift[1], centre[2] + shift[2]});
  module.turn = converted<float>(cosine_and_sine(constants.rotation));
  module.time_offset = constants.time_offset;
  module.masked = constants.masked_channels;
  std::ranges::sort(module.masked);
}

void check_suits_station(const Setup& setup, const PlacedModule& module) {
  const HitLimits limits = HitLimits::of(setup, module.design.station);
  const std::string place = "station[" + std::to_string(module.design.station) + "]";
  if (!limits.holds_z(module.centre.z)) {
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
std::int64_t halo_of(const PlacedModule& module) {
  const double pairing = HitCuts::kPairingSigmas * std::numbers::sqrt2 * module.time_sigma;
  const double own = module.is_pixels() ? static_cast<double>(module.frame_ns) / 2
                                        : 2 * pairing + module.longest_ns + module.neighbour_ns;
  return static_cast<std::int64_t>(own + std::abs(module.time_offset)) + 2;
}

}  // namespace

Sensors::Sensors(const Setup& setup) {
  const std::vector<Module> designs = lay_out_modules(setup);
  table_.resize(std::bit_ceil(8 * designs.size()));
  shift_ = 64 - std::countr_zero(table_.size());
  for (const Module& design : designs) {
    table_[place_of(design.address)] = {design.address, static_cast<int>(modules_.size()), design.channels,
                                        design.columns != 0};
    modules_.push_back(as_designed(design, setup.stations[design.station]));
  }
  for (const ModuleConstants& constants : setup.modules) {
    Entry& entry = table_[place_of(constants.address)];
    entry.has_masks = !constants.masked_channels.empty();
    apply(constants, modules_[entry.module]);
  }
  for (const PlacedModule& module : modules_) {
    check_suits_station(setup, module);
    halo_ns_ = std::max(halo_ns_, halo_of(module));
  }
}

}  // namespace fles
