#pragma once

#include "reco/data/tracks.hpp"
#include "reco/detector/model.hpp"
#include "reco/tracking/kalman/field_steps.hpp"
#include "reco/tracking/kalman/smoother.hpp"

namespace fles {

/// Takes a filter from station to station, one track a lane, with all lanes on the same station. With `kSmooths`, it
/// also keeps the state at the first hit up to date.
template <class L, bool kSmooths = false>
class Stepper {
 public:
  using Real = typename L::Real;
  using Mask = typename L::Mask;

  FLES_INLINE Stepper(const DetectorView& detector, Direction direction)
      : detector_(detector), step_(static_cast<int>(direction)) {}

  [[nodiscard]] FLES_INLINE int step() const { return step_; }

  /// Moves the `active` lanes from the station before to `z` on this one. TrackParameters meets a station's material
  /// just behind its hits, so the state on a station is always the one on arrival there.
  FLES_INLINE void advance(int station, const Real& z, const Mask& active) {
    // Where all lanes move, nothing need be kept or selected.
    const bool some_stay = !all(active);
    Filter<Real> old_filter;
    Smoother<Real> old_smoother;
    Vec3<Real> old_field;
    if (some_stay) {
      old_filter = filter;
      old_field = field;
      if constexpr (kSmooths) old_smoother = smoother;
    }
    advance(station, z);
    if (some_stay) {
      assign_where(!active, filter, old_filter);
      assign_where(!active, field, old_field);
      if constexpr (kSmooths) assign_where(!active, smoother, old_smoother);
    }
  }

  /// Takes in a hit that lies at the filter's z, in the lanes of `present`.
  FLES_INLINE void add(const Measurement<Real>& hit, int station, const Mask& present) {
    const Correction<Real> correction = add_position(filter, hit.position, hit.covariance, present);
    if constexpr (kSmooths) follow(smoother, correction);
    if (detector_.stations[station].pixels) {
      take_time(hit, present, present);
    } else {
      add_time(filter, hit.t, hit.t_variance, present);
    }
  }

  /// The same for a hit on a sensor just before or behind that z.
  FLES_INLINE void add_from_sensor(Measurement<Real> hit, int station, const Mask& present) {
    hit.position = plus_product(hit.position, limited(filter.best_slope()), filter.z - hit.z);
    add(hit, station, present);
  }

  [[nodiscard]] FLES_INLINE static Mask is_frame(const Measurement<Real>& hit) {
    return hit.t_variance > square(kFrameTimeError);
  }

  Filter<Real> filter;
  Smoother<Real> smoother;
  Particle<Real> particle;
  Vec3<Real> field;  ///< At the filter's position.

 protected:
  FLES_INLINE void take_time(const Measurement<Real>& hit, const Mask& present, const Mask& on_pixels) {
    const Mask framed = on_pixels && is_frame(hit);
    if (any(framed)) {
      const Real chi2 = frame_chi2(hit.t - filter.best_t(), hit.t_variance, filter.t_variance);
      filter.chi2 = select(framed, filter.chi2 + chi2, filter.chi2);
    }
    add_time(filter, hit.t, hit.t_variance, present && !framed);
  }

  const DetectorView& detector_;
  int step_;

 private:
  FLES_INLINE void advance(int station, const Real& z) {
    const int gap = step_ > 0 ? station - 1 : station;
    const StationModel& upstream = detector_.stations[gap];
    const Real dz = (z - filter.z) * one_over_in_range(static_cast<float>(upstream.steps));
    for (int k = 0;; ++k) {
      const bool is_last = k + 1 == upstream.steps;
      const GapStep<L> lookup(detector_, gap, step_, k, filter.position, filter.slope, filter.qp, field, dz);
      if (step_ > 0 && k == 0) cross(upstream, heading_of(filter.slope), 0.0F);
      const FieldAlong<Real> along = lookup.field(detector_, field);
      field = along.end;
      const Step<Real> step = step_through(along, filter.slope, filter.qp, dz);
      const Transition<Real> transition = propagate(filter, step, is_last ? z : filter.z + dz, particle);
      if constexpr (kSmooths) follow(smoother, step, transition);
      if (!is_last) continue;
      allow_for_speed<Real>(filter, step.path * static_cast<float>(upstream.steps), particle);
      if (step_ < 0) cross(upstream, step.end, error_of(step));
      return;
    }
  }

  FLES_INLINE void cross(const StationModel& station, const Heading<Real>& heading, const Real& step_error) {
    const MaterialCell<Real> material = material_at<L>(detector_, station, filter.position);
    const Kick<Real> kick =
        cross_material<Real>(filter, heading, material.scattering,
                             material.radiation_lengths * static_cast<float>(step_), particle, step_error);
    if constexpr (kSmooths) follow(smoother, kick);
  }
};

}  // namespace fles
