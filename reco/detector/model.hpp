#pragma once

#include <vector>

#include "reco/detector/alignment.hpp"
#include "reco/detector/setup.hpp"
#include "reco/math/matrix.hpp"

// The setup as the stages see it: flat tables in single precision that any back end can hold.
namespace fles {

/// The field is tabulated on planes of constant z. Each is a square, with this many nodes along x and along y.
inline constexpr int kFieldNodes = 25;
inline constexpr int kNodesPerPlane = kFieldNodes * kFieldNodes;

/// The field in the cell around a node, linear in the coordinates (u, v) that count cells from the plane's corner.
/// A static field has no curl, so eight numbers do, and a look-up is one load of 32 bytes.
template <class T>
struct alignas(kRecordAlignment<T>) FieldNode {
  Vec3<T> at_corner;
  Sym2<T> xy_gradient;  ///< Of the field's x and y.
  Vec2<T> z_gradient;
};

template <class T>
struct alignas(kRecordAlignment<T>) FieldPlane {
  T nodes_per_cm;
  T first_node;  ///< An index into DetectorView::field.
  T z;
  T unused;
};

struct MaskedArea {
  float x_low, x_high, y_low, y_high;
};

template <class T>
struct alignas(kRecordAlignment<T>) MaterialCell {
  T radiation_lengths;
  T scattering;  ///< The variance of the scattering angle at 1 GeV, normal incidence and the speed of light.
  Vec2<T> unused;
};

/// A station's MaterialMap, with a border of cells that stand for all beyond it.
struct MaterialGrid {
  Vec2<float> corner, cells_per_cm;
  Vec2<float> cells;  ///< Zero without a map.
  int first_cell;     ///< An index into DetectorView::material.
};

struct StationModel {
  FieldPlane<float> field;
  /// The first of the 2 * steps - 1 planes that lie evenly between it and the next station.
  FieldPlane<float> field_behind;
  /// The mean along the line from the target, weighted by distance from it: what bends a primary off that line.
  FieldPlane<float> field_from_target;
  Vec2<float> centre, half_size;  ///< Of its outline.
  Vec2<float> hole_half_size;
  float radiation_lengths, scattering;  ///< As in MaterialCell, for the station as a whole.
  MaterialGrid material;
  /// The same for the angle to the line from the target, just behind the station: all upstream material counts.
  float scattering_from_target;
  float max_dt;
  bool pixels;
  int first_mask, end_mask;  ///< Its part of DetectorView::masks.
  int steps;                 ///< Of the integration, to the next station.
  float dedx_per_kev;        ///< Turns a deposit at normal incidence into MeV/cm. Zero for pixels.

  [[nodiscard]] FLES_INLINE float z() const { return field.z; }
  /// Zero for a deposit that is unknown, or cannot be one.
  [[nodiscard]] FLES_INLINE float dedx_of(float deposit) const { return dedx_of(deposit, dedx_per_kev); }
  template <class T>
  [[nodiscard]] FLES_INLINE static T dedx_of(const T& deposit, const T& per_kev) {
    constexpr float kLeastKev = 1e-3F, kMostKev = 1e6F;
    return select(deposit > kLeastKev && deposit < kMostKev, deposit * per_kev, T(0.0F));
  }
};

struct DetectorView {
  const StationModel* stations;
  const FieldNode<float>* field;
  const MaskedArea* masks;
  const MaterialCell<float>* material;
  AlignmentView alignment;
  int station_count;
  Vec3<float> target;     ///< For the finder: focus_of() the setup.
  float vertex_z;         ///< The plane to which tracks are taken back.
  float beam_variance;    ///< cm^2
  float target_variance;  ///< Of the collision's z; cm^2.
  float dedx_ceiling;     ///< Above this, a cluster's strips may be saturated; MeV/cm.
  /// Where the planes of field_towards() start in `field`. Zero if the field is so smooth that it has none.
  int first_pair_node;

  [[nodiscard]] FLES_INLINE bool has_smooth_field() const { return first_pair_node == 0; }

  /// The plane so many half steps into the gap behind station `gap`, from its start in that direction.
  [[nodiscard]] FLES_INLINE FieldPlane<float> plane_in_gap(int gap, int direction, int half_steps) const {
    const int last = 2 * stations[gap].steps;
    if (half_steps == last) return stations[direction > 0 ? gap + 1 : gap].field;
    FieldPlane<float> plane = stations[gap].field_behind;
    plane.first_node += static_cast<float>(((direction > 0 ? half_steps : last - half_steps) - 1) * kNodesPerPlane);
    return plane;
  }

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
    return abs(x - s.centre.x) < s.half_size.x && abs(y - s.centre.y) < s.half_size.y &&
           (abs(x) >= s.hole_half_size.x || abs(y) >= s.hole_half_size.y) && !is_masked(station, x, y);
  }

  /// The slopes of the line from the target to a point.
  template <class T>
  [[nodiscard]] FLES_INLINE Vec2<T> direction_to(const Vec2<T>& position, const T& z) const {
    return Vec2<T>{position.x - target.x, position.y - target.y} * one_over(z - target.z);
  }
};

/// The field at a point of a plane, in two parts: a CPU can do other work while the node's address is under way.
/// Beyond the table it is the field at the table's edge.
template <class L>
class FieldLookup {
 public:
  using Real = typename L::Real;

  FLES_INLINE FieldLookup(const FieldPlane<Real>& plane, const Vec2<Real>& point)
      : place_{in_cells(point.x, plane), in_cells(point.y, plane)},
        node_(L::to_index(plus_product<Real>(plane.first_node + place_.x, L::to_real(L::to_index(place_.y)),
                                             static_cast<float>(kFieldNodes)))) {}

  [[nodiscard]] FLES_INLINE Vec3<Real> read(const DetectorView& detector) const {
    const FieldNode<Real> node = L::gather(detector.field, node_);
    const Vec2<Real> across = plus_product(Vec2<Real>{node.at_corner.x, node.at_corner.y}, node.xy_gradient, place_);
    return {across.x, across.y, plus_dot(node.at_corner.z, node.z_gradient, place_)};
  }

 private:
  FLES_INLINE static Real in_cells(const Real& cm, const FieldPlane<Real>& plane) {
    return clamped<Real>(plus_product<Real>(kFieldNodes / 2.0F, cm, plane.nodes_per_cm), 0.0F, kFieldNodes - 0.01F);
  }

  Vec2<Real> place_;
  typename L::Index node_;
};

template <class L, class Real = typename L::Real>
FLES_INLINE Vec3<Real> field_at(const DetectorView& detector, const FieldPlane<Real>& plane, const Vec2<Real>& point) {
  return FieldLookup<L>(plane, point).read(detector);
}

/// The mean field between a point on a station and another station, along the line from the target and weighted by the
/// distance from the other. It turns a track off the chord at that point. Only a field that is not smooth has it.
template <class L, class Real = typename L::Real>
FLES_INLINE Vec3<Real> field_towards(const DetectorView& detector, const Real& station, const Real& other,
                                     const Vec2<Real>& point) {
  FieldPlane<Real> plane = L::gather(&detector.stations->field, L::to_index(station), sizeof(StationModel));
  plane.first_node =
      (station * static_cast<float>(detector.station_count) + other) * static_cast<float>(kNodesPerPlane) +
      static_cast<float>(detector.first_pair_node);
  return field_at<L>(detector, plane, point);
}

template <class L, class Real = typename L::Real>
FLES_INLINE MaterialCell<Real> material_at(const DetectorView& detector, const StationModel& station,
                                           const Vec2<Real>& point) {
  const MaterialGrid& grid = station.material;
  if (grid.cells.x == 0) return {station.radiation_lengths, station.scattering, {0.0F, 0.0F}};
  const auto cell = [](const Real& place, float cells) {
    return L::to_index(clamped<Real>(place, 0.0F, cells - 0.5F));
  };
  return L::gather(
      detector.material + grid.first_cell,
      cell((point.x - grid.corner.x) * grid.cells_per_cm.x, grid.cells.x) * static_cast<int>(grid.cells.y) +
          cell((point.y - grid.corner.y) * grid.cells_per_cm.y, grid.cells.y));
}

/// Owns the tables in host memory.
struct DetectorModel {
  explicit DetectorModel(const Setup& setup);

  [[nodiscard]] DetectorView view() const;

  std::vector<StationModel> stations;
  std::vector<FieldNode<float>> field;
  std::vector<MaskedArea> masks;
  std::vector<MaterialCell<float>> material{1};  ///< Never empty, as a device has no buffer of no bytes.
  AlignmentTable alignment;
  Target target;  ///< At focus_of() the setup.
  double vertex_z;
  float dedx_ceiling = 1e6F;
  int first_pair_node = 0;
};

}  // namespace fles
