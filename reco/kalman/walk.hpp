#pragma once

#include "reco/detector/model.hpp"
#include "reco/kalman/filter.hpp"

// Runs the filter along tracks from station to station, one track a lane, with all lanes on the same station.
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

enum class Direction : int { kOutward = 1, kInward = -1 };

/// The stations of a track's ends, in the direction of a walk.
template <class T>
struct Span {
  T first, second, last;
};

template <class L>
class Walk {
 public:
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  using Index = typename L::Index;

  /// Every track needs hits on two stations. `hits[kNone]` must be readable.
  FLES_INLINE Walk(const DetectorView& detector, const Measurement<float>* hits, const SlotView& tracks,
                   const Index& track, Direction direction)
      : detector_(detector),
        hits_(hits),
        slots_(tracks.slots),
        row_(track * tracks.stride),
        step_(static_cast<int>(direction)) {
    find_span();
    t_origin = L::gather(hits_, slot(span.first, 0)).t;
  }

  /// A walk along the same tracks in the other direction, with the same origin of time.
  [[nodiscard]] FLES_INLINE Walk turned() const {
    Walk other = *this;
    other.step_ = -step_;
    other.find_span();
    return other;
  }

  [[nodiscard]] FLES_INLINE int begin() const { return step_ > 0 ? 0 : detector_.station_count - 1; }
  [[nodiscard]] FLES_INLINE int end() const { return step_ > 0 ? detector_.station_count : -1; }
  [[nodiscard]] FLES_INLINE int step() const { return step_; }
  /// Whether the walk reaches `station` after `other`.
  [[nodiscard]] FLES_INLINE Mask is_past(int station, const Real& other) const {
    return (static_cast<float>(station) - other) * static_cast<float>(step_) > 0.0F;
  }

  [[nodiscard]] FLES_INLINE static Mask is_hit(const Index& hit) { return L::to_real(hit) >= 0.0F; }
  [[nodiscard]] FLES_INLINE Index slot(int station, int which) const {
    return L::gather(slots_, row_ + (station * kSlotsPerStation + which));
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
  [[nodiscard]] FLES_INLINE Vec3<Real> field_on(const Real& station, const Vec2<Real>& point,
                                                const FieldPlane<float>* planes) const {
    return field_at<L>(detector_, L::gather(planes, L::to_index(station), sizeof(StationModel)), point);
  }

  /// The field between two points on different stations, along the straight line.
  [[nodiscard]] FLES_INLINE FieldAlong<Real> field_between(const Real& from_station, const Measurement<Real>& from,
                                                           const Real& to_station, const Measurement<Real>& to) const {
    const StationModel& stations = *detector_.stations;
    // The middle lies on a station if the two are an even number apart, otherwise behind one.
    const Real middle = (from_station + to_station) * 0.5F;
    const Index below = L::to_index(middle);
    FieldPlane<Real> plane = L::gather(&stations.field, below, sizeof(StationModel));
    assign_where(middle > L::to_real(below), plane, L::gather(&stations.field_behind, below, sizeof(StationModel)));
    const Real share = clamped<Real>((plane.z - from.z) / (to.z - from.z), 0.1F, 0.9F);
    const Vec3<Real> start = field_on(from_station, from.position, &stations.field);
    const Vec3<Real> end = field_on(to_station, to.position, &stations.field);
    // That plane need not be halfway, so read the parabola through the three values.
    const Vec3<Real> bulge = field_at<L>(detector_, plane, from.position + (to.position - from.position) * share) -
                             (start + (end - start) * share);
    return {start, (start + end) * Real(0.5F) + bulge * (0.25F / (share * (1.0F - share))), end};
  }

  /// Starts the filter on the first two stations. `adjust(hit, station, slope)` may change their measurements,
  /// and returns what that adds to chi2.
  template <class Adjust>
  FLES_INLINE void start(const Real& qp, const Real& qp_weight, const Particle<Real>& assumed, const Adjust& adjust) {
    particle = assumed;
    Measurement<Real> first = measurement(slot(span.first, 0));
    Measurement<Real> second = measurement(slot(span.second, 0));
    const FieldAlong<Real> field = field_between(span.first, first, span.second, second);
    const Vec2<Real> chord = limited((second.position - first.position) * (1.0F / (second.z - first.z)));
    const Vec2<Real> half_bend = bend(chord, field.middle) * (0.5F * qp * (second.z - first.z));
    const Vec2<Real> slope = limited(chord - half_bend);
    const Real chi2 = adjust(first, span.first, slope) + adjust(second, span.second, limited(chord + half_bend));
    filter =
        start_filter(first, second, slope, step_through(field, slope, qp, second.z - first.z), qp, qp_weight, particle);
    filter.chi2 = chi2;
    field_ = field.end;

    Filter<Real> passed = filter;
    Real radiation_lengths = 0.0F;
    Real scattering = 0.0F;
    for (int s = begin(); s != end(); s += step_) {
      const StationModel& station = detector_.stations[s];
      const Mask is_second = span.second == static_cast<float>(s);
      if (any(is_second)) assign_where(is_second, passed, with_time(filter, second, station));
      radiation_lengths = select(is_second, Real(station.radiation_lengths), radiation_lengths);
      scattering = select(is_second, Real(station.scattering), scattering);
    }
    filter = passed;
    if (step_ < 0) cross_material<Real>(filter, scattering, 0.0F - radiation_lengths, particle);
  }

  /// Moves the `active` lanes from the station before to `z` on this one. Flight meets a station's material just
  /// behind its hits, so the state on a station is always the one on arrival there.
  FLES_INLINE void advance(int station, const Real& z, const Mask& active) {
    const StationModel& upstream = detector_.stations[step_ > 0 ? station - 1 : station];
    Filter<Real> moved = filter;
    if (step_ > 0) cross_material<Real>(moved, upstream.scattering, upstream.radiation_lengths, particle);

    const Real dz = z - moved.z;
    const Vec2<Real> half_way = moved.slope * (0.5F * dz);
    const Vec2<Real> sag = Vec2<Real>{0.0F - field_.y, field_.x} * (0.125F * kCurvaturePerTesla * moved.qp * dz * dz);
    const Vec2<Real> middle = moved.position + half_way + sag;
    const FieldAlong<Real> field{field_, field_at<L>(detector_, converted<Real>(upstream.field_behind), middle),
                                 field_at<L>(detector_, converted<Real>(detector_.stations[station].field),
                                             middle + half_way + sag * Real(3.0F))};
    propagate(moved, step_through(field, moved.slope, moved.qp, dz), z, particle);

    if (step_ < 0) cross_material<Real>(moved, upstream.scattering, -upstream.radiation_lengths, particle);
    assign_where(active, filter, moved);
    assign_where(active, field_, field.end);
  }

  /// Takes in a hit that lies at the filter's z, in the lanes of `present`.
  FLES_INLINE void add(const Measurement<Real>& hit, int station, const Mask& present) {
    Filter<Real> updated = filter;
    add_position(updated, hit.position, hit.covariance);
    assign_where(present, filter, with_time(updated, hit, detector_.stations[station]));
  }

  [[nodiscard]] FLES_INLINE static Mask is_frame(const Measurement<Real>& hit) {
    return hit.t_variance > square(kFrameTimeError);
  }

  Span<Real> span;
  Real t_origin;
  Filter<Real> filter;
  Particle<Real> particle;

 private:
  FLES_INLINE void find_span() {
    const Real none = -1.0F;
    span = {none, none, none};
    for (int s = begin(); s != end(); s += step_) {
      const Mask here = is_hit(slot(s, 0));
      const Real station = static_cast<float>(s);
      span.second = select(here && span.first >= 0.0F && span.second < 0.0F, station, span.second);
      span.first = select(here && span.first < 0.0F, station, span.first);
      span.last = select(here, station, span.last);
    }
  }

  [[nodiscard]] FLES_INLINE static Filter<Real> with_time(const Filter<Real>& before, const Measurement<Real>& hit,
                                                          const StationModel& station) {
    Filter<Real> after = before;
    add_time(after, hit.t, hit.t_variance);
    if (station.pixels) {
      Filter<Real> framed = before;
      framed.chi2 = before.chi2 + frame_chi2(hit.t - before.best_t(), hit.t_variance, before.t_variance);
      assign_where(is_frame(hit), after, framed);
    }
    return after;
  }

  const DetectorView& detector_;
  const Measurement<float>* hits_;
  const int* slots_;
  Index row_;
  int step_;
  Vec3<Real> field_;  ///< At the filter's position.
};

}  // namespace fles
