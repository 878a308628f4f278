#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

// The detectors behind the tracker. Units: cm, ns; keV for deposits.
namespace fles {

enum class Detector : std::uint8_t { kMuch, kTrd, kTof, kRich };

/// The names in the setup file, in the order of Detector.
inline constexpr std::array<std::string_view, 4> kDetectorNames{"much", "trd", "tof", "rich"};

/// How a layer answers a particle. Only the simulator needs it: reconstruction takes the errors from the hits.
struct LayerResponse {
  /// Standard deviations of x and y. For pads and pixels, their sides over the square root of 12.
  std::array<double, 2> resolution{};
  /// If not zero, pads lie on rings around the beam and span this angle, and `resolution` is the least that they have.
  double pad_degrees = 0;
  double time_sigma = 0;
  double efficiency = 1;    ///< For a charged particle; in a RICH, for a Cherenkov photon.
  double dead_time_ns = 0;  ///< Of a pad, strip or pixel.
  double noise_hz = 0;      ///< Hits of no particle in the whole layer.

  /// The figures of CBM's design.
  [[nodiscard]] static LayerResponse of(Detector detector);
};

/// What particles deposit in a TRD layer.
struct TrdSignal {
  double mip_kev = 4.5;              ///< The most probable deposit of a minimum-ionising particle.
  double radiation_photons = 0.9;    ///< The mean number of transition-radiation photons absorbed for a fast electron.
  double radiation_photon_kev = 11;  ///< Their mean energy.
};

/// The upper half of a RICH; the lower half is its mirror image in y = 0. The gas reaches from the layer's z to the
/// mirror. A hit's x is that of the laboratory. Its y is `camera_centre[0]` plus the distance along the camera from
/// that centre, and the negative of that in the lower half. Its z is the layer's.
struct Optics {
  double refractive_index = 1.00045;
  double mirror_radius = 300;
  std::array<double, 2> mirror_centre{};  ///< y and z of the centre of its sphere.
  std::array<double, 2> camera_centre{};  ///< y and z.
  double camera_tilt_deg = 0;             ///< About x. Positive: its upper edge lies further downstream.
  std::array<double, 2> camera_half_size{};
};

/// A plane behind the tracker, centred on the z axis; or the entrance of a RICH.
struct DownstreamLayer {
  Detector detector = Detector::kMuch;
  double z = 0;
  std::array<double, 2> half_size{};
  std::array<double, 2> hole_half_size{};  ///< The opening for the beam.
  double radiation_lengths = 0;            ///< Of a RICH, those of its mirror and exit; the gas is neglected.
  /// The largest `dt` of a hit. It sizes the halo. Unset: twice the time resolution of CBM's design.
  std::optional<double> max_dt{};
  bool masked = false;  ///< Its hits are ignored, and none is expected.
  LayerResponse response = LayerResponse::of(detector);
  TrdSignal signal{};  ///< Only for Detector::kTrd.
  Optics optics{};     ///< Only for Detector::kRich.

  [[nodiscard]] double largest_dt() const { return max_dt.value_or(2 * LayerResponse::of(detector).time_sigma); }
};

/// What a thick block is made of.
struct Substance {
  double density = 0;             ///< g/cm3
  double z_over_a = 0;            ///< mol/g
  double excitation_ev = 0;       ///< The mean excitation energy of Bethe's formula.
  double radiation_length = 0;    ///< cm
  double interaction_length = 0;  ///< Nuclear; cm.

  /// "carbon", "iron", "lead", "tungsten" or "concrete"; nothing for another name.
  [[nodiscard]] static std::optional<Substance> named(std::string_view name);
  [[nodiscard]] static std::vector<std::string_view> names();
  friend bool operator==(const Substance&, const Substance&) = default;
};

/// A block from `z` to `z + thickness`, as wide as any particle that matters.
struct Absorber {
  double z = 0;
  double thickness = 0;
  Substance substance{};
  double hole_slope = 0;  ///< The opening for the beam is a cone from the target with this radius over length.
};

struct Downstream {
  /// In order of z. Their hits have the station numbers that follow those of the tracker. At most one is a RICH.
  std::vector<DownstreamLayer> layers{};
  std::vector<Absorber> absorbers{};  ///< In order of z; no layer or station lies inside one.

  /// Whether a layer of it is not masked.
  [[nodiscard]] bool has(Detector detector) const;
};

}  // namespace fles
