#pragma once

#include <vector>

#include "reco/detector/setup.hpp"
#include "reco/math/matrix.hpp"

// The setup as the stages see it: flat tables in single precision that any back end can hold.
namespace fles {

/// The field is tabulated on planes of constant z, with this many nodes along x and along y.
inline constexpr int kFieldNodes = 33;

template <class T>
struct alignas(4 * sizeof(float)) FieldNode {
  Vec3<T> field;
  T unused;
};

template <class T>
struct alignas(4 * sizeof(float)) FieldPlane {
  Vec2<T> nodes_per_cm;
  T first_node;  ///< An index into DetectorView::field.
  T z;
};

struct MaskedArea {
  float x_low, x_high, y_low, y_high;
};

struct StationModel {
  FieldPlane<float> field;
  FieldPlane<float> field_behind;  ///< Halfway to the next station.
  /// The mean along the line from the target, weighted by distance from it: what bends a primary off that line.
  FieldPlane<float> field_from_target;
  Vec2<float> half_size, hole_half_size;
  float radiation_lengths;
  float scattering;  ///< The variance of the scattering angle at 1 GeV, normal incidence and the speed of light.
  /// The same for the angle to the line from the target, just behind the station: all upstream material counts.
  float scattering_from_target;
  float max_dt;
  bool pixels;
  int first_mask, end_mask;  ///< Its part of DetectorView::masks.

  [[nodiscard]] FLES_INLINE float z() const { return field.z; }
};

struct DetectorView {
  const StationModel* stations;
  const FieldNode<float>* field;
  const MaskedArea* masks;
  int station_count;
  Vec3<float> target;
  float beam_variance;    ///< cm^2
  float target_variance;  ///< Of the collision's z; cm^2.

  [[nodiscard]] FLES_INLINE bool has_masks() const { return stations[station_count - 1].end_mask > 0; }

  [[nodiscard]] FLES_INLINE bool is_masked(int station, float x, float y) const {
    for (int i = stations[station].first_mask; i < stations[station].end_mask; ++i) {
      if (x >= masks[i].x_low && x <= masks[i].x_high && y >= masks[i].y_low && y <= masks[i].y_high) return true;
    }
    return false;
  }

  /// Whether a particle at this point should leave a hit.
  [[nodiscard]] FLES_INLINE bool is_sensitive(int station, float x, float y) const {
    const StationModel& s = stations[station];
    return abs(x) < s.half_size.x && abs(y) < s.half_size.y &&
           (abs(x) >= s.hole_half_size.x || abs(y) >= s.hole_half_size.y) && !is_masked(station, x, y);
  }

  /// The slopes of the line from the target to a point.
  template <class T>
  [[nodiscard]] FLES_INLINE Vec2<T> direction_to(const Vec2<T>& position, const T& z) const {
    return Vec2<T>{position.x - target.x, position.y - target.y} * (1.0F / (z - target.z));
  }
};

/// The field at a point of a plane. Beyond the table it is the field at the table's edge.
template <class L, class Real = typename L::Real>
FLES_INLINE Vec3<Real> field_at(const DetectorView& detector, const FieldPlane<Real>& plane, const Vec2<Real>& point) {
  constexpr float kCentre = (kFieldNodes - 1) / 2.0F;
  constexpr float kLast = kFieldNodes - 1.001F;
  const Real x = clamped<Real>(point.x * plane.nodes_per_cm.x + kCentre, 0.0F, kLast);
  const Real y = clamped<Real>(point.y * plane.nodes_per_cm.y + kCentre, 0.0F, kLast);
  const Real column = L::to_real(L::to_index(x));
  const Real row = L::to_real(L::to_index(y));
  const auto node = L::to_index(plane.first_node + row * static_cast<float>(kFieldNodes) + column);
  const auto along_row = [&](const FieldNode<float>* nodes) {
    const Vec3<Real> left = L::gather(nodes, node).field;
    return left + (L::gather(nodes + 1, node).field - left) * (x - column);
  };
  const Vec3<Real> below = along_row(detector.field);
  return below + (along_row(detector.field + kFieldNodes) - below) * (y - row);
}

/// Owns the tables in host memory.
struct DetectorModel {
  explicit DetectorModel(const Setup& setup);

  [[nodiscard]] DetectorView view() const;

  std::vector<StationModel> stations;
  std::vector<FieldNode<float>> field;
  std::vector<MaskedArea> masks;
  Target target;
};

}  // namespace fles
