#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/detector/field_map.hpp"

// Units everywhere: cm, ns, GeV, tesla. The beam runs along z.
namespace fles {

inline constexpr std::size_t kMinStations = 3;
inline constexpr std::size_t kMaxStations = 32;

struct Target {
  std::array<double, 3> position{};
  double beam_sigma = 0.1;  ///< The beam spot's standard deviation in x and in y.
  double thickness = 0;
  double radiation_lengths = 0;
};

/// A rectangle on a station.
struct Area {
  std::array<double, 2> x{};  ///< From, to.
  std::array<double, 2> y{};
};

enum class Sensor { kStrips, kPixels };

/// A tracking plane, centred on the z axis.
struct Station {
  Sensor sensor = Sensor::kStrips;
  double z = 0;
  std::array<double, 2> half_size{};
  std::array<double, 2> hole_half_size{};  ///< The opening for the beam.
  double radiation_lengths = 0;            ///< The whole thickness, counted as silicon.
  std::array<double, 2> strip_angles_deg{};
  /// The largest `dt` of a hit. It sizes the windows' halo. Unset: 10 ns for strips, 1500 ns (a 5 us frame) for pixels.
  std::optional<double> max_dt{};
  bool masked = false;               ///< Its hits are ignored, and the finder expects none.
  std::vector<Area> masked_areas{};  ///< The same for single sensors.

  [[nodiscard]] double largest_dt() const { return max_dt.value_or(sensor == Sensor::kStrips ? 10.0 : 1500.0); }
};

struct Setup {
  Target target;
  FieldMap field;
  std::vector<Station> stations;  ///< In order of z.
};

/// An impossible setup. It names the place as the setup file does, so that a reader can add the line.
class SetupError : public std::invalid_argument {
 public:
  SetupError(std::string place, const std::string& cause)
      : std::invalid_argument(place + ": " + cause), place_(std::move(place)) {}
  /// For example "target.beam_sigma", "station[2].z" or "station".
  [[nodiscard]] const std::string& place() const { return place_; }

 private:
  std::string place_;
};

/// Throws SetupError for the first thing that is impossible.
void validate(const Setup& setup);

/// Why `hit` cannot have come from this (valid) setup, or nothing if it can.
[[nodiscard]] std::optional<std::string> find_fault(const Setup& setup, const Hit& hit);

}  // namespace fles
