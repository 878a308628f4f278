#include "sim/response/pads.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/draws.hpp"

namespace fles::sim {
namespace {

// The channels whose hits are more precise than their size; cm.
constexpr double kTrdPadWidth = 0.7;
constexpr Point kTofStrip{1, 6};

struct Pad {
  Point index;  ///< Whole numbers.
  Point centre;
  Point resolution;
};

Pad pad_in_grid(const Point& point, const Point& sides, const Point& resolution) {
  const Point index{std::floor(point[0] / sides[0]), std::floor(point[1] / sides[1])};
  return {index, {(index[0] + 0.5) * sides[0], (index[1] + 0.5) * sides[1]}, resolution};
}

/// Pads are about square, so rings grow in proportion to their radius. Near the beam they keep the least side.
Pad pad_on_ring(const Point& point, const LayerResponse& response) {
  constexpr double kTurn = 2 * std::numbers::pi;
  const double angle = response.pad_degrees * kTurn / 360;
  const double least = side_for(std::max(response.resolution[0], response.resolution[1]));
  const double even_rings = std::ceil(1 / angle);
  const double growth = std::log1p(angle);
  const double sides = std::hypot(point[0], point[1]) / least;
  const bool even = sides < even_rings;
  const double ring = std::floor(even ? sides : even_rings + std::log(sides / even_rings) / growth);
  const double inner = least * (even ? ring : even_rings * std::exp((ring - even_rings) * growth));
  const double side = even ? least : inner * angle;
  const double radius = inner + side / 2;
  const double sectors = std::round(kTurn / (even ? side / radius : angle));
  const double sector = std::floor(std::atan2(point[1], point[0]) / kTurn * sectors);
  const double around = (sector + 0.5) / sectors * kTurn;
  const double resolution = side / side_for(1);
  return {{ring, sector < 0 ? sector + sectors : sector},
          {radius * std::cos(around), radius * std::sin(around)},
          {resolution, resolution}};
}

/// Its centre is the measured position.
Pad read_pad(const DownstreamLayer& layer, const Point& point, Random& random) {
  const LayerResponse& response = layer.response;
  if (response.pad_degrees > 0) return pad_on_ring(point, response);
  const Point& resolution = response.resolution;
  Point sides{side_for(resolution[0]), side_for(resolution[1])};
  std::array<bool, 2> interpolated{};
  if (layer.detector == Detector::kTof) {
    sides = kTofStrip;
    interpolated = {true, true};
  } else if (layer.detector == Detector::kTrd) {
    const std::size_t precise = resolution[0] <= resolution[1] ? 0 : 1;
    sides[precise] = std::max(sides[precise], kTrdPadWidth);
    interpolated[precise] = true;
  }
  Pad pad = pad_in_grid(point, sides, resolution);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (interpolated[axis]) pad.centre[axis] = point[axis] + random.gaussian(resolution[axis]);
  }
  return pad;
}

/// The most probable ionisation in a gas, in units of its minimum. It rises to a plateau at 1.55.
double ionisation(double beta_gamma2) {
  constexpr double kLogarithm = 10;
  constexpr double kPlateau = 180.0 * 180;  // Of beta_gamma2.
  constexpr double kMinimum = 12.52;
  const double beta2 = beta_gamma2 / (1 + beta_gamma2);
  return std::max(kLogarithm + std::log(beta_gamma2 / (1 + beta_gamma2 / kPlateau)) - beta2, 1.0) / beta2 / kMinimum;
}

double transition_radiation(const TrdSignal& signal, double gamma2, Random& random) {
  constexpr double kOnset = 1000.0 * 1000;  // The gamma2 with half of the photons.
  constexpr int kOrder = 3;                 // Of the gamma distribution of a photon's energy.
  double energy = 0;
  for (int n = kOrder * poisson(signal.radiation_photons * gamma2 / (gamma2 + kOnset), random); n > 0; --n) {
    energy += random.exponential(signal.radiation_photon_kev / kOrder);
  }
  return energy;
}

}  // namespace

double side_for(double resolution) { return resolution * 2 * std::numbers::sqrt3; }

PadSignal signal_at(const Downstream& downstream, std::uint32_t layer, const Point& point, Time time,
                    std::int64_t particle, const ResponseOptions& options, Random& random) {
  const Pad pad = read_pad(downstream.layers[layer], point, random);
  const auto bits = [](double index) { return static_cast<std::uint64_t>(std::llround(index)) & 0xFFFFFFFFU; };
  const auto narrow = [](const Point& p) { return std::array{static_cast<float>(p[0]), static_cast<float>(p[1])}; };
  const double sigmas =
      options.time_smearing ? std::clamp(random.gaussian(1), -kLargestTimeError, kLargestTimeError) : 0;
  return {layer,
          bits(pad.index[0]) << 32U | bits(pad.index[1]),
          time,
          particle,
          narrow(pad.centre),
          narrow(pad.resolution),
          static_cast<float>(sigmas * downstream.layers[layer].response.time_sigma)};
}

double trd_deposit(const TrdSignal& signal, const Species& species, const Vector& momentum,
                   const ResponseOptions& options, Random& random) {
  constexpr double kWidth = 0.2;   // Landau's xi over the most probable deposit of a minimum-ionising particle.
  constexpr double kEscape = 100;  // A larger excess, in widths, leaves the gas as a delta electron.
  constexpr double kNoiseKev = 0.2;
  constexpr double kFlattest = 0.1;  // The cosine at which the path stops growing.
  constexpr double kFullScaleKev = 1e4;
  const double p = length(momentum);
  const double beta_gamma2 = p * p / (species.mass * species.mass);
  const double scale = signal.mip_kev * species.charge * species.charge / std::max(momentum[2] / p, kFlattest);
  double deposit = scale * ionisation(beta_gamma2) + transition_radiation(signal, 1 + beta_gamma2, random);
  if (options.fluctuations) {
    double excess = landau(random);
    while (excess > kEscape) excess = landau(random);
    deposit += scale * kWidth * (1 + 1 / beta_gamma2) * excess + random.gaussian(kNoiseKev);
  }
  return std::clamp(deposit, kNoiseKev, kFullScaleKev);
}

}  // namespace fles::sim
