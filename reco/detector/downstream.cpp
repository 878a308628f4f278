#include "reco/detector/downstream.hpp"

#include <algorithm>
#include <utility>

#include "reco/detector/setup_checks.hpp"

namespace fles {
namespace {

using checks::kLargestLength;
using checks::kLargestMaxDt;
using checks::require_between;
using checks::text;

constexpr std::array<std::pair<std::string_view, Substance>, 5> kSubstances{{
    {"carbon", {1.78, 0.49955, 78, 23.99, 48.2}},
    {"iron", {7.874, 0.46557, 286, 1.757, 16.77}},
    {"lead", {11.35, 0.39575, 823, 0.5612, 17.59}},
    {"tungsten", {19.3, 0.40252, 727, 0.3504, 9.946}},
    {"concrete", {2.3, 0.50274, 135.2, 11.55, 42.39}},
}};

void validate_response(const LayerResponse& response, const std::string& place) {
  for (const double sigma : response.resolution) require_between(place + ".resolution", sigma, 1e-4, 1e3);
  require_between(place + ".pad_degrees", response.pad_degrees, 0, 45);
  require_between(place + ".time_sigma", response.time_sigma, 1e-3, kLargestMaxDt);
  require_between(place + ".efficiency", response.efficiency, 0, 1);
  require_between(place + ".dead_time_ns", response.dead_time_ns, 0, kLargestMaxDt);
  require_between(place + ".noise_hz", response.noise_hz, 0, 1e11);
}

void validate_signal(const TrdSignal& signal, const std::string& place) {
  require_between(place + ".mip_kev", signal.mip_kev, 1e-2, 1e3);
  require_between(place + ".radiation_photons", signal.radiation_photons, 0, 10);
  require_between(place + ".radiation_photon_kev", signal.radiation_photon_kev, 1e-2, 1e3);
}

void validate_optics(const DownstreamLayer& layer, const std::string& place) {
  const Optics& optics = layer.optics;
  require_between(place + ".refractive_index", optics.refractive_index, 1.000001, 1.1);
  require_between(place + ".mirror_radius", optics.mirror_radius, 1, kLargestLength);
  require_between(place + ".camera_tilt_deg", optics.camera_tilt_deg, -80, 80);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    require_between(place + ".mirror_centre", optics.mirror_centre[axis], -kLargestLength, kLargestLength);
    require_between(place + ".camera_centre", optics.camera_centre[axis], -kLargestLength, kLargestLength);
    require_between(place + ".camera_half_size", optics.camera_half_size[axis], 1e-3, kLargestLength);
  }
  if (optics.camera_centre[0] < optics.camera_half_size[1]) {
    throw SetupError(place + ".camera_centre", "the upper camera must lie wholly above y = 0");
  }
  if (const double apex = optics.mirror_centre[1] + optics.mirror_radius; apex <= layer.z) {
    throw SetupError(place + ".mirror_centre", text("the mirror at z = ", apex, " is not behind the entrance"));
  }
}

void validate_absorber(const Setup& setup, std::size_t number) {
  const auto& [z, thickness, substance, hole_slope] = setup.downstream.absorbers[number];
  const std::string place = text("absorber[", number, "]");
  const Absorber* const previous = number == 0 ? nullptr : &setup.downstream.absorbers[number - 1];
  const double earliest = previous == nullptr ? setup.stations.back().z : previous->z + previous->thickness;
  require_between(place + ".z", z, -kLargestLength, kLargestLength);
  if (z < earliest) {
    throw SetupError(place + ".z", text(z, " is not behind the ", previous == nullptr ? "tracker" : "previous absorber",
                                        ", which ends at z = ", earliest));
  }
  require_between(place + ".thickness", thickness, 1e-3, 1e4);
  require_between(place + ".hole_slope", hole_slope, 0, 10);
  for (const double value : {substance.density, substance.z_over_a, substance.excitation_ev, substance.radiation_length,
                             substance.interaction_length}) {
    require_between(place + ".substance", value, 1e-6, 1e6);
  }
  for (std::size_t station = setup.stations.size(); station < setup.station_count(); ++station) {
    if (setup.z_of(station) > z && setup.z_of(station) < z + thickness) {
      throw SetupError(place + ".thickness", text("station ", station, " lies inside this absorber"));
    }
  }
}

}  // namespace

LayerResponse LayerResponse::of(Detector detector) {
  switch (detector) {
    case Detector::kMuch:
      return {.resolution = {0.1, 0.1}, .pad_degrees = 1, .time_sigma = 15, .efficiency = 0.97, .dead_time_ns = 400};
    case Detector::kTrd:
      return {.resolution = {0.03, 1.2}, .time_sigma = 30, .efficiency = 0.98, .dead_time_ns = 300};
    case Detector::kTof:
      return {.resolution = {0.3, 0.4}, .time_sigma = 0.08, .efficiency = 0.97, .dead_time_ns = 5};
    case Detector::kRich:
      break;
  }
  return {.resolution = {0.177, 0.177}, .time_sigma = 1, .efficiency = 0.2, .dead_time_ns = 30, .noise_hz = 6.5e7};
}

std::optional<Substance> Substance::named(std::string_view name) {
  for (const auto& [known, substance] : kSubstances) {
    if (known == name) return substance;
  }
  return std::nullopt;
}

std::vector<std::string_view> Substance::names() {
  std::vector<std::string_view> names;
  names.reserve(kSubstances.size());
  for (const auto& [name, substance] : kSubstances) names.push_back(name);
  return names;
}

bool Downstream::has(Detector detector) const {
  return std::ranges::any_of(layers, [&](const auto& layer) { return layer.detector == detector && !layer.masked; });
}

void checks::validate_downstream(const Setup& setup) {
  if (setup.station_count() > kMaxStations) {
    throw SetupError("station", text("a setup has at most ", kMaxStations, " stations, not ", setup.station_count()));
  }
  bool has_rich = false;
  for (std::size_t station = setup.stations.size(); station < setup.station_count(); ++station) {
    const DownstreamLayer& layer = *setup.layer_at(station);
    const std::string place = text("station[", station, "]");
    validate_plane(layer, place, station == 0 ? -2 * kLargestLength : setup.z_of(station - 1));
    validate_response(layer.response, place + ".response");
    if (layer.detector == Detector::kTrd) validate_signal(layer.signal, place + ".signal");
    if (layer.detector != Detector::kRich) continue;
    if (std::exchange(has_rich, true)) throw SetupError(place + ".detector", "a setup has at most one RICH");
    validate_optics(layer, place + ".optics");
  }
  for (std::size_t number = 0; number < setup.downstream.absorbers.size(); ++number) validate_absorber(setup, number);
}

}  // namespace fles
