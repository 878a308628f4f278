#include "sim/response/sensor.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/physics/cascade.hpp"
#include "sim/physics/matter.hpp"

namespace fles::sim {
namespace {

constexpr double kEnergyPerPair = 3.62e-9;
/// The spread of charge that drifts through a whole strip sensor, over its thickness: sqrt(2 kT / eU) at 150 V.
constexpr double kStripDiffusion = 0.0186;
constexpr double kPixelDepth = 25e-4;  // The sensitive layer.
constexpr double kPixelDiffusion = 7e-4;
constexpr double kCloudSigmas = 3.5;
constexpr double kStepsPerPitch = 6;
constexpr int kFewestSteps = 8;
constexpr int kMostSteps = 256;
constexpr double kSteepestSlope = 50;
constexpr float kFaintest = 20;  // Electrons. Less on a channel is forgotten.

/// Calls `take(cell, share)` for the cells of width 1 that a Gaussian cloud covers.
template <class Take>
void spread(double centre, double sigma, Take&& take) {
  const auto first = static_cast<std::int64_t>(std::floor(centre - kCloudSigmas * sigma));
  const auto last = static_cast<std::int64_t>(std::floor(centre + kCloudSigmas * sigma));
  double before = 0;
  for (std::int64_t cell = first; cell < last; ++cell) {
    const double so_far = std::erfc((centre - static_cast<double>(cell + 1)) / (std::numbers::sqrt2 * sigma)) / 2;
    take(cell, so_far - before);
    before = so_far;
  }
  take(last, 1 - before);
}

/// A piece of the path.
struct Deposit {
  std::array<double, 2> point;
  double depth;  ///< From 0 at the front to 1 at the back.
  double electrons;
};

/// `diffusion` is 1, or 0 for none.
template <class Add>
void drift_to_strips(const Deposit& deposit, const Station& station, const Module& module,
                     const std::array<double, 2>& slants, double diffusion, Add&& add) {
  for (const int side : {0, 1}) {
    const double drift = side == 0 ? deposit.depth : 1 - deposit.depth;
    const double sigma = diffusion * kStripDiffusion * station.readout.thickness * std::sqrt(drift);
    const double across =
        deposit.point[0] + (deposit.point[1] - module.numbered_at) * slants[side] + module.lorentz_shift[side];
    spread(across / station.pitch(), sigma / station.pitch(), [&](std::int64_t cell, double share) {
      const std::int64_t strip = ((cell + kStripsPerSide / 2) % kStripsPerSide + kStripsPerSide) % kStripsPerSide;
      add(side * kStripsPerSide + strip, share * deposit.electrons);
    });
  }
}

template <class Add>
void drift_to_pixels(const Deposit& deposit, const Station& station, const Module& module, double diffusion,
                     Add&& add) {
  const double sigma = diffusion * kPixelDiffusion / station.pitch();
  const auto place = [&](int axis) { return (deposit.point[axis] + module.half_size[axis]) / station.pitch(); };
  spread(place(1), sigma, [&](std::int64_t row, double row_share) {
    if (row < 0 || row >= module.channels / module.columns) return;
    spread(place(0), sigma, [&](std::int64_t column, double share) {
      if (column >= 0 && column < module.columns)
        add(row * module.columns + column, row_share * share * deposit.electrons);
    });
  });
}

bool is_masked(const Station& station, const Vector& at) {
  return station.masked || std::ranges::any_of(station.masked_areas, [&](const Area& area) {
           return area.x[0] <= at[0] && at[0] < area.x[1] && area.y[0] <= at[1] && at[1] < area.y[1];
         });
}

}  // namespace

Time frame_of(Time time, const Readout& readout) {
  return {time.ns - (time.ns % readout.frame_ns + readout.frame_ns) % readout.frame_ns, 0};
}

void collect_charge(const Crossing& crossing, const Species& species, const Apparatus& apparatus,
                    const ResponseOptions& options, Random& random, std::vector<Signal>& signals) {
  const BuiltModule& module = apparatus.modules[crossing.module];
  const Station& station = apparatus.station_of(module);
  if (is_masked(station, crossing.position)) return;
  const bool strips = station.sensor == Sensor::kStrips;
  const double thickness = strips ? station.readout.thickness : kPixelDepth;
  const auto slope = [&](int axis) {
    return std::clamp(crossing.momentum[axis] / crossing.momentum[2], -kSteepestSlope, kSteepestSlope);
  };
  const auto middle = module.own_axes(crossing.position[0] - module.centre[0], crossing.position[1] - module.centre[1],
                                      slope(0), slope(1));
  const Vector& u = module.u;
  const Vector& v = module.v;
  const Vector normal{u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
  const auto span = module.own_axes(thickness * (slope(0) - normal[0] / normal[2]),
                                    thickness * (slope(1) - normal[1] / normal[2]), slope(0), slope(1));
  const Straggling loss({&kSilicon, kSilicon.density * length({span[0], span[1], thickness})}, species,
                        length(crossing.momentum));
  const double wanted_steps = kStepsPerPitch * length({span[0], span[1], 0}) / station.pitch();
  const int steps =
      options.charge_sharing ? static_cast<int>(std::clamp<double>(wanted_steps, kFewestSteps, kMostSteps)) : 1;
  const double diffusion = options.charge_sharing ? 1 : 0;
  const auto slant = [&](int side) { return std::tan(station.strip_angles_deg[side] * std::numbers::pi / 180); };
  const std::array slants{slant(0), slant(1)};

  const Time own_time = later(crossing.time, module.time_offset);
  const Time time = strips ? own_time : frame_of(own_time, station.readout);
  const auto begin = static_cast<std::ptrdiff_t>(signals.size());
  const auto add = [&](std::int64_t number, double electrons) {
    const auto channel = static_cast<std::uint32_t>(number);
    auto found = std::ranges::find(signals.begin() + begin, signals.end(), channel, &Signal::channel);
    if (found == signals.end()) {
      found = signals.insert(found, {crossing.module, channel, time, crossing.id, crossing.particle, 0});
    }
    found->electrons += static_cast<float>(electrons);
  };
  for (int step = 0; step < steps; ++step) {
    const double depth = (step + 0.5) / steps;
    const double energy = options.fluctuations ? loss.draw(random, steps) : loss.most_probable / steps;
    const Deposit deposit{
        {middle[0] + (depth - 0.5) * span[0], middle[1] + (depth - 0.5) * span[1]}, depth, energy / kEnergyPerPair};
    if (!apparatus.covers(module, deposit.point)) continue;
    strips ? drift_to_strips(deposit, station, module.design, slants, diffusion, add)
           : drift_to_pixels(deposit, station, module.design, diffusion, add);
  }
  signals.erase(std::remove_if(signals.begin() + begin, signals.end(),
                               [](const Signal& signal) { return signal.electrons < kFaintest; }),
                signals.end());
}

}  // namespace fles::sim
