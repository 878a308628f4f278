#pragma once

#include "reco/detector/model.hpp"
#include "reco/tracking/kalman/motion.hpp"

// The steps through the gap between two stations.
namespace fles {

/// The `k`th step from one station to its neighbour. It asks for the field first, so that a CPU can do other work
/// until that is needed.
template <class L>
class GapStep {
 public:
  using Real = typename L::Real;

  /// `gap` is the upstream one of the two stations, and `field` that at the step's start.
  FLES_INLINE GapStep(const DetectorView& detector, int gap, int direction, int k, const Vec2<Real>& position,
                      const Vec2<Real>& slope, const Real& qp, const Vec3<Real>& field, const Real& dz)
      : half_way_(slope * (0.5F * dz)),
        sag_(Vec2<Real>{0.0F - field.y, field.x} * (0.125F * kCurvaturePerTesla * qp * dz * dz)),
        middle_(position + half_way_ + sag_),
        at_middle_(converted<Real>(detector.plane_in_gap(gap, direction, 2 * k + 1)), middle_),
        at_end_(converted<Real>(detector.plane_in_gap(gap, direction, 2 * k + 2)),
                plus_product(middle_ + half_way_, sag_, Real(3.0F))) {}

  [[nodiscard]] FLES_INLINE FieldAlong<Real> field(const DetectorView& detector, const Vec3<Real>& start) const {
    return {start, at_middle_.read(detector), at_end_.read(detector)};
  }

 private:
  Vec2<Real> half_way_, sag_, middle_;
  FieldLookup<L> at_middle_, at_end_;
};

/// Several steps in a row, as one.
template <class T>
struct Steps {
  Step<T> whole;
  Mat2<T> position_per_slope, slope_per_slope;
  Vec3<T> field;  ///< At the end.

  [[nodiscard]] FLES_INLINE static Steps none(const Vec2<T>& slope, const Vec3<T>& field) {
    const Vec2<T> zero{0.0F, 0.0F};
    const Mat2<T> one{1.0F, 0.0F, 0.0F, 1.0F};
    return {{0.0F, zero, zero, zero, zero, one, 0.0F, heading_of(slope)}, {0.0F, 0.0F, 0.0F, 0.0F}, one, field};
  }

  [[nodiscard]] FLES_INLINE Steps then(const Step<T>& next, const Vec3<T>& next_field) const {
    const Mat2<T> shift = next.turn * next.dz;
    const Mat2<T> turn = next.turn * next.turn;
    const Mat2<T> moved = position_per_slope + shift * slope_per_slope;
    return {{.dz = whole.dz + next.dz,
             .position_change = whole.position_change + next.position_change,
             .slope_change = whole.slope_change + next.slope_change,
             .position_per_qp = whole.position_per_qp + shift * whole.slope_per_qp + next.position_per_qp,
             .slope_per_qp = turn * whole.slope_per_qp + next.slope_per_qp,
             .turn = moved * (1.0F / (whole.dz + next.dz)),
             .path = whole.path + next.path,
             .end = next.end},
            moved,
            turn * slope_per_slope,
            next_field};
  }
};

/// From a point on the station `first` to `z` on the station `last`, which may differ from lane to lane.
template <class L, class Real = typename L::Real>
FLES_INLINE Steps<Real> steps_across(const DetectorView& detector, int direction, const Real& first, const Real& last,
                                     const Vec3<Real>& point, const Vec2<Real>& slope, const Real& qp,
                                     const Vec3<Real>& field, const Real& z) {
  Steps<Real> done = Steps<Real>::none(slope, field);
  for (int i = 0; i + 1 < detector.station_count; ++i) {
    const int gap = direction > 0 ? i : detector.station_count - 2 - i;
    const int to = direction > 0 ? gap + 1 : gap;
    const auto crosses =
        smaller(first, last) <= static_cast<float>(gap) && larger(first, last) > static_cast<float>(gap);
    if (!any(crosses)) continue;
    const int steps = detector.stations[gap].steps;
    const Real end = select(last == static_cast<float>(to), z, Real(detector.stations[to].z()));
    const Real dz = (end - (point.z + done.whole.dz)) * (1.0F / static_cast<float>(steps));
    for (int k = 0; k < steps; ++k) {
      const Vec2<Real> now = slope + done.whole.slope_change;
      const FieldAlong<Real> along =
          GapStep<L>(detector, gap, direction, k, Vec2<Real>{point.x, point.y} + done.whole.position_change,
                     limited(now), qp, done.field, dz)
              .field(detector, done.field);
      assign_where(crosses, done, done.then(step_through(along, now, qp, dz), along.end));
    }
  }
  return done;
}

}  // namespace fles
