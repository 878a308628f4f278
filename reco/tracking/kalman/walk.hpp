#pragma once

#include "reco/exec/prefetch.hpp"
#include "reco/tracking/kalman/stepper.hpp"

// Runs the filter along tracks whose hits are known.
namespace fles {

/// A track holds up to two hits on a station, where sensors overlap.
inline constexpr int kSlotsPerStation = 2;

/// Tracks as rows of hit indices, with kSlotsPerStation slots for each station. A station's first slot is filled
/// before its second, and with the hit of lower z. Empty slots hold kNone.
struct SlotView {
  int* slots;
  int stride;

  [[nodiscard]] FLES_INLINE int* row(int track) const { return slots + static_cast<std::ptrdiff_t>(track) * stride; }
  [[nodiscard]] FLES_INLINE int& at(int track, int station, int slot = 0) const {
    return row(track)[station * kSlotsPerStation + slot];
  }
};

/// The stations of a track's ends, in the direction of a walk.
template <class T>
struct Span {
  T first, second, last;
};

template <class L, bool kSmooths = false>
class Walk : public Stepper<L, kSmooths> {
  using Base = Stepper<L, kSmooths>;
  using Base::detector_, Base::step_, Base::take_time;

 public:
  using Base::field, Base::filter, Base::particle, Base::smoother;
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  using Index = typename L::Index;

  /// Every track needs hits on two stations. `hits[kNone]` must be readable.
  FLES_INLINE Walk(const DetectorView& detector, const Measurement<float>* hits, const SlotView& tracks,
                   const Index& track, Direction direction)
      : Base(detector, direction), hits_(hits), slots_(tracks.slots), row_(track * tracks.stride) {
    find_span();
    t_origin = L::gather(hits_, slot(span.first, 0)).t;
  }

  [[nodiscard]] FLES_INLINE int begin() const { return step_ > 0 ? 0 : detector_.station_count - 1; }
  [[nodiscard]] FLES_INLINE int end() const { return step_ > 0 ? detector_.station_count : -1; }
  /// Whether the walk reaches `station` after `other`.
  [[nodiscard]] FLES_INLINE Mask is_past(int station, const Real& other) const {
    return (static_cast<float>(station) - other) * static_cast<float>(step_) > 0.0F;
  }

  [[nodiscard]] FLES_INLINE static Mask is_hit(const Index& hit) { return L::to_real(hit) >= 0.0F; }
  [[nodiscard]] FLES_INLINE Index slot(int station, int which) const {
    return L::gather(slots_ + (station * kSlotsPerStation + which), row_);
  }
  [[nodiscard]] FLES_INLINE Index slot(const Real& station, int which) const {
    return L::gather(slots_, row_ + L::to_index(station) * kSlotsPerStation + which);
  }
  /// Times count from the track's own first hit, so rounding does not depend on its place in the window.
  [[nodiscard]] FLES_INLINE Measurement<Real> measurement(const Index& hit) const {
    Measurement<Real> m = L::gather(hits_, hit);
    m.t = m.t - t_origin;
    return m;
  }

  [[nodiscard]] FLES_INLINE FieldPlane<Real> plane_on(const Real& station) const {
    return L::gather(&detector_.stations->field, L::to_index(station), sizeof(StationModel));
  }
  /// For a smooth field. It lies on a station if the two are an even number apart, otherwise behind one.
  [[nodiscard]] FLES_INLINE FieldPlane<Real> plane_between(const Real& station, const Real& other) const {
    constexpr int kPlanesPerStation = sizeof(StationModel) / sizeof(FieldPlane<float>);
    static_assert(offsetof(StationModel, field_behind) == offsetof(StationModel, field) + sizeof(FieldPlane<float>));
    const Real sum = station + other;
    const Real below = L::to_real(L::to_index(0.5F * sum));
    return L::gather(&detector_.stations->field, L::to_index(below * static_cast<float>(kPlanesPerStation - 2) + sum));
  }

  /// Starts the filter on the first two stations. `adjust(hit, station, slope)` may change their measurements,
  /// and returns what that adds to chi2.
  template <class Adjust>
  FLES_INLINE void start(const Real& qp, const Real& qp_weight, const Particle<Real>& assumed, const Adjust& adjust) {
    particle = assumed;
    Measurement<Real> first = measurement(slot(span.first, 0));
    Measurement<Real> second = measurement(slot(span.second, 0));
    const bool is_smooth = detector_.has_smooth_field();
    const Real dz = second.z - first.z;
    const Vec2<Real> chord = limited((second.position - first.position) * one_over(dz));
    FieldAlong<Real> along = is_smooth ? opening_field(first, second) : opening_means(first, second);
    const Vec2<Real> half_bend = bend(chord, along.middle) * (0.5F * qp * dz);
    Vec2<Real> slope = limited(chord - half_bend);
    const Vec2<Real> end_slope = chord + (is_smooth ? half_bend : bend(chord, along.end) * (0.5F * qp * dz));
    const Real chi2 = adjust(first, span.first, slope) + adjust(second, span.second, limited(end_slope));

    const Step<Real> step =
        is_smooth ? step_through(along, slope, qp, second.z - first.z) : aim(first, second, qp, slope, along);
    filter = start_filter(first, second, slope, step, qp, qp_weight, particle);
    filter.chi2 = chi2;
    allow_for_speed(filter, step.path, particle);
    // One step cannot follow a track that is about to turn back, but a circle through the two hits can.
    constexpr float kSharpTurn2 = 0.1F;
    const Mask sharp = dot(half_bend, half_bend) > kSharpTurn2;
    if (is_smooth && any(sharp)) {
      const Real stretch = 1.0F / larger<Real>(1.0F - dot(chord, half_bend) / (1.0F + dot(chord, chord)), 0.5F);
      assign_where(sharp, filter.slope, chord + half_bend * stretch);
      assign_where(sharp, filter.slope_per_qp, half_bend * (square(stretch) / qp));
    }
    field = along.end;

    const Opening opening = survey_opening(first, second, step.dz);
    const Kick<Real> kick = cross_material<Real>(filter, step.end, opening.scattering_at_second,
                                                 opening.radiation_lengths * static_cast<float>(step_), particle,
                                                 is_smooth ? error_of(step) : table_error_of(step));
    take_time(second, span.second >= 0.0F, opening.pixels > 0.0F);
    if constexpr (kSmooths) {
      const Real lost = opening.scattering_at_first * particle.scattering;
      smoother = start_smoother(first, second, slope, step, qp, slope_scattering(chord, path_factor(chord), lost));
      follow(smoother, kick);
    }
  }

  Span<Real> span;
  Real t_origin;

 private:
  /// What lies between the first hit and the state on the second station.
  struct Opening {
    Real scattering_at_first, scattering_at_second;  ///< What it adds to the slopes there, against the chord's.
    Real radiation_lengths;
    Real pixels;  ///< 1 if the second station has them.
  };

  /// The field along the straight line between the first two hits.
  [[nodiscard]] FLES_INLINE FieldAlong<Real> opening_field(const Measurement<Real>& from,
                                                           const Measurement<Real>& to) const {
    const FieldPlane<Real> plane = plane_between(span.first, span.second);
    const Real share = clamped<Real>((plane.z - from.z) * one_over(to.z - from.z), 0.1F, 0.9F);
    const FieldLookup<L> at_start(plane_on(span.first), from.position);
    const FieldLookup<L> at_end(plane_on(span.second), to.position);
    const FieldLookup<L> on_plane(plane, from.position + (to.position - from.position) * share);
    const Vec3<Real> start = at_start.read(detector_);
    const Vec3<Real> end = at_end.read(detector_);
    // That plane need not be halfway, so read the parabola through the three values.
    const Vec3<Real> bulge = on_plane.read(detector_) - (start + (end - start) * share);
    return {start, (start + end) * Real(0.5F) + bulge * (0.25F * one_over(share * (1.0F - share))), end};
  }

  /// Where the field is not smooth: that at the first hit, and what turns the track off the chord at either hit.
  [[nodiscard]] FLES_INLINE FieldAlong<Real> opening_means(const Measurement<Real>& from,
                                                           const Measurement<Real>& to) const {
    return {field_at<L>(detector_, plane_on(span.first), from.position),
            field_towards<L>(detector_, span.first, span.second, from.position),
            field_towards<L>(detector_, span.second, span.first, to.position)};
  }

  /// Improves `slope` so that it leads to the second hit, and returns that way. It sets the field at the end.
  [[nodiscard]] FLES_INLINE Step<Real> aim(const Measurement<Real>& from, const Measurement<Real>& to, const Real& qp,
                                           Vec2<Real>& slope, FieldAlong<Real>& along) const {
    constexpr int kRounds = 3;
    for (int round = 1;; ++round) {
      const Steps<Real> way = steps_across<L>(detector_, step_, span.first, span.second,
                                              {from.position.x, from.position.y, from.z}, slope, qp, along.start, to.z);
      along.end = way.field;
      if (round == kRounds) return way.whole;
      slope =
          limited(slope + inverse(way.position_per_slope) * (to.position - from.position - way.whole.position_change));
    }
  }

  [[nodiscard]] FLES_INLINE Opening survey_opening(const Measurement<Real>& first, const Measurement<Real>& second,
                                                   const Real& dz) const {
    Opening opening{0.0F, 0.0F, 0.0F, 0.0F};
    for (int s = begin() + step_; s != end(); s += step_) {
      const StationModel& station = detector_.stations[s];
      if (all(is_past(s, span.second))) break;
      const Mask is_second = span.second == static_cast<float>(s);
      const Mask is_hole = is_past(s, span.first) && !is_past(s + step_, span.second);
      const Mask crossed = step_ < 0 ? is_hole || is_second : is_hole;
      const Real share = select(is_hole, (station.z() - first.z) * one_over(dz), Real(1.0F));
      const MaterialCell<Real> material =
          material_at<L>(detector_, station, first.position + (second.position - first.position) * share);
      const Real scattering = select(crossed, material.scattering, Real(0.0F));
      opening = {opening.scattering_at_first + scattering * square(1.0F - share),
                 opening.scattering_at_second + scattering * square(share),
                 opening.radiation_lengths + select(crossed, material.radiation_lengths, Real(0.0F)),
                 station.pixels ? select(is_second, Real(1.0F), opening.pixels) : opening.pixels};
    }
    return opening;
  }

  FLES_INLINE void find_span() {
    const Real none = -1.0F;
    span = {none, none, none};
    for (int s = begin(); s != end(); s += step_) {
      const Index hit = slot(s, 0);
      prefetch_rows<L>(hit, hits_);
      const Mask here = is_hit(hit);
      const Real station = static_cast<float>(s);
      span.second = select(here && span.first >= 0.0F && span.second < 0.0F, station, span.second);
      span.first = select(here && span.first < 0.0F, station, span.first);
      span.last = select(here, station, span.last);
    }
  }

  const Measurement<float>* hits_;
  const int* slots_;
  Index row_;
};

}  // namespace fles
