#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/detector/downstream.hpp"
#include "reco/detector/field_map.hpp"

// Units everywhere: cm, ns, GeV, tesla. The beam runs along z.
namespace fles {

inline constexpr std::size_t kMinStations = 3;
inline constexpr std::size_t kMaxStations = 64;  ///< With the layers behind the tracker.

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

/// Where along a slanted strip its number is taken.
enum class StripNumbering {
  kCentre,       ///< On the sensor's centre line.
  kReadoutEdge,  ///< On its local top edge, as in CBM's STS.
};

/// How a station is built and read. Only digis and the simulator need it.
struct Readout {
  /// Between strips, along x; or between pixels. Unset: 58 um for strips, 18 um for pixels.
  std::optional<double> pitch{};
  std::int64_t frame_ns = 5000;  ///< Of pixels. Frames start at its multiples.

  // The rest is for strips. Sensors have 1024 on each side, and stand on ladders that cover the station.
  double thickness = 0.032;        ///< Of a sensor.
  double ladder_overlap = 0.1392;  ///< In x.
  double ladder_stagger = 0.2;     ///< Ladders stand this far before and behind the station, in turns.
  /// Sensors grow from the beam outward. One that starts beyond the slope `length_slopes[i]`, as seen from the target,
  /// has at least the length `strip_lengths[i + 1]`.
  std::vector<double> strip_lengths{2.2, 4.2, 6.2, 12.4};
  std::vector<double> length_slopes{0.10, 0.18, 0.30};
  double time_sigma = 5;  ///< Of one digi.
  /// The charge `n` of a digi stands for `threshold + (n - 1) * electrons_per_count` electrons, or up to one count
  /// more.
  double threshold = 4000;
  double electrons_per_count = 2400;
  StripNumbering strip_numbering = StripNumbering::kCentre;  ///< Of sensors that are not in Setup::sensors.
};

inline constexpr std::size_t kMostMaterialCells = 200'000;

/// A station's thickness from place to place.
struct MaterialMap {
  std::array<FieldMap::Axis, 2> axes{};  ///< The centres of its cells in x and in y.
  std::vector<float> values{};           ///< Radiation lengths. Cell (i, j) is at `i * y nodes + j`. Empty: no map.
};

/// A tracking plane, centred on the z axis. If Setup::sensors has any of its sensors, it only groups them.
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
  Readout readout{};
  MaterialMap material{};

  [[nodiscard]] double pitch() const { return readout.pitch.value_or(sensor == Sensor::kStrips ? 0.0058 : 0.0018); }
  /// Beyond the map, `radiation_lengths`.
  [[nodiscard]] double radiation_lengths_at(double x, double y) const;
  [[nodiscard]] double largest_dt() const { return max_dt.value_or(sensor == Sensor::kStrips ? 10.0 : 1500.0); }
};

/// A strip sensor that is not on a ladder of the Readout. A station that has any has no others.
struct Placement {
  std::size_t station = 0;
  std::array<double, 3> centre{};
  double strip_length = 0;
};

/// What is known of one module beyond its design. It applies where digis become hits.
struct ModuleConstants {
  std::uint32_t address = 0;
  std::optional<Placement> placement{};
  std::array<double, 3> shift{};  ///< Where it really is, less where it should be.
  double rotation = 0;            ///< About z through its centre, from x towards y; rad.
  double time_offset = 0;         ///< By how much its clock is ahead.
  std::vector<std::uint32_t> masked_channels{};
};

/// A row of the table of sensors, as the design has it. A station that has any has no others.
struct SensorGeometry {
  std::int32_t number = 0;  ///< What Hit::sensor names.
  std::size_t station = 0;
  std::array<double, 3> centre{};
  std::array<double, 2> half_size{};       ///< Along its local x and y.
  std::array<double, 3> u{1, 0, 0};        ///< The direction of its local x.
  std::array<double, 3> v{0, 1, 0};        ///< The direction of its local y, towards the read-out edge.
  std::optional<std::uint32_t> address{};  ///< Of its module. Only digis need it.
  std::array<double, 2> lorentz_shift{};   ///< Subtracted from the positions of its front and its back clusters.
  StripNumbering strip_numbering = StripNumbering::kReadoutEdge;
};

/// Where a sensor really is. A point r of the design lies at r + shift + rotation x (r - centre), to first order.
/// Hits stay in the design's coordinates, and the tracker moves them as it loads them.
struct Alignment {
  std::size_t station = 0;
  /// kNoSensor: all hits of the station whose sensor has no row of its own. The centre is then (0, 0, z).
  std::int32_t sensor = kNoSensor;
  std::array<double, 3> shift{};
  std::array<double, 3> rotation{};  ///< About x, y and z; rad.
  double time_offset = 0;            ///< By how much its clock is ahead.
};

struct Setup {
  Target target;
  FieldMap field;
  std::vector<Station> stations;  ///< The tracker, in order of z.
  std::vector<ModuleConstants> modules{};
  double hit_file_unit = 1;  ///< The unit of length in text files of hits, in cm. Only their reader needs it.
  Downstream downstream{};
  std::vector<SensorGeometry> sensors{};
  std::vector<Alignment> alignment{};
  bool has_target =
      true;  ///< Without one, `target` is ignored, tracks may come from anywhere, and there are no events.
  std::optional<double> momentum{};  ///< Of the particles, for their scattering where no field measures it.

  /// How many values Hit::station may have.
  [[nodiscard]] std::size_t station_count() const { return stations.size() + downstream.layers.size(); }
  /// The layer with this number, which is below station_count(); or null for a station of the tracker.
  [[nodiscard]] const DownstreamLayer* layer_at(std::size_t station) const {
    return station < stations.size() ? nullptr : &downstream.layers[station - stations.size()];
  }
  [[nodiscard]] double z_of(std::size_t station) const {
    return station < stations.size() ? stations[station].z : layer_at(station)->z;
  }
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
