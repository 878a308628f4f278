#pragma once

#include <array>
#include <optional>
#include <unordered_map>
#include <vector>

#include "reco/detector/setup.hpp"

namespace fles::calib {

/// Three shifts and three rotations, as in Alignment.
inline constexpr int kMotions = 6;
using Motion = std::array<double, kMotions>;

inline constexpr int kNoPart = -1;

/// The number that names a constant for Millepede-II.
[[nodiscard]] constexpr int label_of(int part, int kind) { return 10 * (part + 1) + kind + 1; }

enum class Level { kStation, kLadder, kSensor };
inline constexpr std::array kLevelNames{"station", "ladder", "sensor"};

/// Something rigid that may be out of place.
struct Part {
  Level level;
  std::size_t station;
  int parent;  ///< What carries it, or kNoPart.
  std::array<double, 3> centre;
  const SensorGeometry* sensor = nullptr;
};

/// The motion of a point's surroundings, if they are fixed to a body that moves about another centre.
[[nodiscard]] Motion carried(const Motion& motion, const std::array<double, 3>& centre,
                             const std::array<double, 3>& point);

/// The stations, then the ladders, then the sensors. A ladder is a column of sensors at one x.
class Parts {
 public:
  /// The setup has its whole tracker among its stations, and must outlive this.
  explicit Parts(const Setup& setup);

  [[nodiscard]] int size() const { return static_cast<int>(parts_.size()); }
  [[nodiscard]] const Part& operator[](int part) const { return parts_[part]; }
  /// Its sensor, or its station if it names none.
  [[nodiscard]] int of(const Hit& hit) const;
  /// Of the leaves of its station, if those face the beam.
  [[nodiscard]] int nearest_to(const Hit& hit) const;
  /// The sensors of a station, or the station itself if it has none.
  [[nodiscard]] const std::vector<int>& leaves_of(std::size_t station) const { return leaves_[station]; }
  /// Whether a line through `point` crosses the inside of such a part, clear of its edges, the hole and the masks.
  [[nodiscard]] bool is_crossed(int leaf, const std::array<double, 3>& point, const std::array<double, 2>& slope) const;

 private:
  void add_sensors(std::size_t station, std::vector<Part>& sensors);

  const Setup& setup_;
  std::vector<Part> parts_;
  std::vector<std::vector<int>> leaves_;
  std::unordered_map<std::int32_t, int> by_number_;
};

/// The same detector with all of its strip modules in the table of sensors, so that hits from digis name theirs.
[[nodiscard]] Setup with_sensor_table(Setup setup);

}  // namespace fles::calib
