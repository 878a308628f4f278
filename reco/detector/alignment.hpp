#pragma once

#include <array>
#include <vector>

#include "reco/data/time_after.hpp"
#include "reco/detector/setup.hpp"
#include "reco/math/matrix.hpp"

namespace fles {

/// One Alignment as a rigid motion.
struct Displacement {
  std::int32_t sensor = kNoSensor;
  Vec3<float> centre{}, shift{};
  std::array<Vec3<float>, 3> turn{};  ///< The rows of the rotation's matrix, less the identity.
  float time_offset = 0;

  [[nodiscard]] static Displacement of(const Alignment& alignment, const std::array<double, 3>& centre);

  /// What the rotation adds to a vector.
  [[nodiscard]] FLES_INLINE Vec3<float> turn_of(const Vec3<float>& a) const {
    const auto row = [&](const Vec3<float>& r) { return r.x * a.x + r.y * a.y + r.z * a.z; };
    return {row(turn[0]), row(turn[1]), row(turn[2])};
  }

  [[nodiscard]] FLES_INLINE Hit moved(Hit hit) const {
    const Vec3<float> step = shift + turn_of(Vec3<float>{hit.x, hit.y, hit.z} - centre);
    const Sym2<float> covariance = transformed(Sym2<float>{square(hit.dx), hit.dxy, square(hit.dy)},
                                               identity_plus(Mat2<float>{turn[0].x, turn[0].y, turn[1].x, turn[1].y}));
    hit.x += step.x;
    hit.y += step.y;
    hit.z += step.z;
    hit.dx = sqrt(covariance.xx);
    hit.dy = sqrt(covariance.yy);
    // Rounding must not make a long, thin error ellipse a line.
    const float most_dxy = 0.99999F * hit.dx * hit.dy;
    hit.dxy = clamped(covariance.xy, -most_dxy, most_dxy);
    hit.time = time_after(hit.time.ns, double{hit.time.fraction} - time_offset);
    return hit;
  }

  [[nodiscard]] Displacement reversed() const;
};

struct AlignmentView {
  /// One for each station, and then a hash table by sensor.
  const Displacement* displacements;
  int stations;
  int places;  ///< Of that table, a power of two. Zero if the setup has no alignment.

  [[nodiscard]] FLES_INLINE int row_of(std::int32_t sensor) const {
    int place = sensor & (places - 1);
    while (displacements[stations + place].sensor != sensor && displacements[stations + place].sensor != kNoSensor)
      place = (place + 1) & (places - 1);
    return stations + place;
  }

  [[nodiscard]] FLES_INLINE const Displacement& displacement_of(const Hit& hit) const {
    const Displacement& own = displacements[row_of(hit.sensor)];
    return own.sensor == kNoSensor ? displacements[hit.station] : own;
  }

  [[nodiscard]] FLES_INLINE bool moves(const Hit& hit) const { return places > 0 && hit.station < stations; }

  /// Takes a hit from the design's coordinates to the true ones.
  [[nodiscard]] FLES_INLINE Hit aligned(const Hit& hit) const {
    return moves(hit) ? displacement_of(hit).moved(hit) : hit;
  }
};

/// Owns the table in the host's memory.
class AlignmentTable {
 public:
  explicit AlignmentTable(const Setup& setup);

  [[nodiscard]] AlignmentView view() const { return {displacements.data(), stations_, places_}; }
  /// These move a hit to and fro, and leave its time as it is.
  [[nodiscard]] Hit at_aligned_place(const Hit& hit) const;
  [[nodiscard]] Hit at_design_place(const Hit& hit) const;

  std::vector<Displacement> displacements;

 private:
  int stations_;
  int places_ = 0;
};

/// Throws SetupError. The rest of the setup must be valid.
void validate_alignment(const Setup& setup);

}  // namespace fles
