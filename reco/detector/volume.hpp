#pragma once

#include <vector>

#include "reco/detector/model.hpp"

// The field at any point, for decays, which do not keep to the stations' planes.
namespace fles {

inline constexpr int kVolumeCellsAcross = 16;

/// The field in one cell, linear in coordinates that count cells from the volume's corner.
template <class T>
struct alignas(kRecordAlignment<T>) FieldCell {
  Vec3<T> at_corner, per_x, per_y, per_z;
};

struct VolumeView {
  DetectorView detector;
  const FieldCell<float>* cells;
  Vec3<float> corner, cells_per_cm;
  float cells_along;
  float strongest_field;  ///< On the beam; tesla.
  float length;           ///< From the target to the last station.
  float steps_per_cm;     ///< That the field asks of the integration.
  /// A station's sensors lie within this of its z, and so does its material.
  float station_reach;

  /// Beyond the volume, it is the field at the volume's edge.
  template <class L, class Real = typename L::Real>
  [[nodiscard]] FLES_INLINE Vec3<Real> field_at(const Vec2<Real>& point, const Real& z) const {
    constexpr auto kAcross = static_cast<float>(kVolumeCellsAcross);
    const auto in_cells = [](const Real& cells_from_corner, float count) {
      return clamped<Real>(cells_from_corner, 0.0F, count - 0.01F);
    };
    const auto whole = [](const Real& value) { return L::to_real(L::to_index(value)); };
    const Real u = in_cells((point.x - corner.x) * cells_per_cm.x, kAcross);
    const Real v = in_cells((point.y - corner.y) * cells_per_cm.y, kAcross);
    const Real w = in_cells((z - corner.z) * cells_per_cm.z, cells_along);
    const FieldCell<Real> cell = L::gather(cells, L::to_index((whole(w) * kAcross + whole(v)) * kAcross + whole(u)));
    return cell.at_corner + cell.per_x * u + cell.per_y * v + cell.per_z * w;
  }
};

/// Owns the table. It covers the stations across the beam, and the field map along it.
class Volume {
 public:
  explicit Volume(const Setup& setup);
  Volume(const Volume&) = delete;
  Volume& operator=(const Volume&) = delete;

  [[nodiscard]] const VolumeView& view() const { return view_; }
  [[nodiscard]] const DetectorModel& model() const { return model_; }
  [[nodiscard]] const std::vector<FieldCell<float>>& cells() const { return cells_; }

 private:
  DetectorModel model_;
  std::vector<FieldCell<float>> cells_;
  VolumeView view_;
};

}  // namespace fles
