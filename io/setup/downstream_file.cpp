#include "io/setup/downstream_file.hpp"

#include <algorithm>
#include <string>

#include "reco/data/spelling.hpp"

namespace fles::io {
namespace {

void read_optional(const TomlTable& table, std::string_view key, double& value, Unit unit = {}) {
  if (table.has(key)) value = unit(table.number(key));
}

std::array<double, 2> lengths(const TomlTable& table, std::string_view key, Unit length) {
  const auto [first, second] = table.numbers<2>(key);
  return {length(first), length(second)};
}

void read_response(const TomlTable& station, Unit length, LayerResponse& response) {
  const TomlTable table =
      station.table("response", {"resolution", "pad_degrees", "time_sigma", "efficiency", "dead_time_ns", "noise_hz"});
  if (table.has("resolution")) response.resolution = lengths(table, "resolution", length);
  read_optional(table, "pad_degrees", response.pad_degrees);
  read_optional(table, "time_sigma", response.time_sigma);
  read_optional(table, "efficiency", response.efficiency);
  read_optional(table, "dead_time_ns", response.dead_time_ns);
  read_optional(table, "noise_hz", response.noise_hz);
}

TrdSignal read_signal(const TomlTable& station) {
  const TomlTable table = station.table("signal", {"mip_kev", "radiation_photons", "radiation_photon_kev"});
  TrdSignal signal;
  read_optional(table, "mip_kev", signal.mip_kev);
  read_optional(table, "radiation_photons", signal.radiation_photons);
  read_optional(table, "radiation_photon_kev", signal.radiation_photon_kev);
  return signal;
}

Optics read_optics(const TomlTable& station, Unit length) {
  const TomlTable table = station.table("optics", {"refractive_index", "mirror_radius", "mirror_centre",
                                                   "camera_centre", "camera_tilt_deg", "camera_half_size"});
  Optics optics{.mirror_centre = lengths(table, "mirror_centre", length),
                .camera_centre = lengths(table, "camera_centre", length),
                .camera_half_size = lengths(table, "camera_half_size", length)};
  read_optional(table, "refractive_index", optics.refractive_index);
  read_optional(table, "mirror_radius", optics.mirror_radius, length);
  read_optional(table, "camera_tilt_deg", optics.camera_tilt_deg);
  return optics;
}

Substance read_substance(const TomlTable& absorber, Unit length) {
  if (absorber.at("substance").is_table()) {
    const TomlTable table =
        absorber.table("substance", {"density", "z_over_a", "excitation_ev", "radiation_length", "interaction_length"});
    return {table.number("density"), table.number("z_over_a"), table.number("excitation_ev"),
            length(table.number("radiation_length")), length(table.number("interaction_length"))};
  }
  const std::string name = absorber.text("substance");
  if (const auto substance = Substance::named(lower_case(name))) return *substance;
  std::string known;
  for (const std::string_view other : Substance::names()) known.append(other).append(", ");
  absorber.fail("substance", '"' + name + "\" is none of " + known + "nor a table of its constants");
}

}  // namespace

std::optional<Detector> detector_of(const TomlTable& station) {
  const auto* const name = std::ranges::find(kDetectorNames, lower_case(station.text("detector")));
  if (name == kDetectorNames.end()) return std::nullopt;
  return static_cast<Detector>(name - kDetectorNames.begin());
}

DownstreamLayer read_layer(const TomlTable& station, Detector detector, Unit length) {
  for (const char* key : {"strip_angles_deg", "masked_areas", "readout"}) {
    if (station.has(key)) station.fail(key, "only a station of the tracker has it");
  }
  if (station.has("signal") && detector != Detector::kTrd) station.fail("signal", "only a TRD layer has it");
  if (station.has("optics") && detector != Detector::kRich) station.fail("optics", "only a RICH has it");

  DownstreamLayer layer{.detector = detector,
                        .z = length(station.number("z")),
                        .half_size = lengths(station, "half_size", length),
                        .radiation_lengths = station.number("radiation_lengths")};
  if (station.has("hole_half_size")) layer.hole_half_size = lengths(station, "hole_half_size", length);
  if (station.has("max_dt")) layer.max_dt = station.number("max_dt");
  if (station.has("masked")) layer.masked = station.flag("masked");
  if (station.has("response")) read_response(station, length, layer.response);
  if (station.has("signal")) layer.signal = read_signal(station);
  if (detector == Detector::kRich) layer.optics = read_optics(station, length);
  return layer;
}

std::vector<Absorber> read_absorbers(const TomlTable& root, Unit length) {
  std::vector<Absorber> absorbers;
  for (const TomlTable& table : root.tables("absorber", {"z", "thickness", "substance", "hole_slope"})) {
    absorbers.push_back({length(table.number("z")), length(table.number("thickness")), read_substance(table, length)});
    read_optional(table, "hole_slope", absorbers.back().hole_slope);
  }
  return absorbers;
}

}  // namespace fles::io
