#pragma once

#include "reco/data/events.hpp"
#include "reco/kfparticle/constraints.hpp"
#include "reco/vertexing/bursts.hpp"

// The stages that take tracks back to their events' vertices, and sum them up there. No decision needs that, so it is
// done only for what is kept.
namespace fles {

/// What they need of the setup and the menu.
struct VertexModel {
  bool has_target;
  Point<float> target;      ///< Stands in for the vertex of a track without an event.
  float target_scattering;  ///< Of half its thickness; see StationModel::scattering.
  float subevent_slope;     ///< pz / pt at EventSettings::subevent_eta.
};

/// For each track: lists it if it is wanted.
struct ListTracksToPlace {
  List list;
  VolumeView volume;
  FitSettings fit;
  VertexModel model;
  const Track* tracks;
  const Event* events;
  const int* event_rows;
  bool only_selected;
  int* rows;
  TrackParameters<float>* parameters;
  Point<float>* vertices;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      const Event* const event = event_rows[i] == kNone ? nullptr : events + event_rows[i];
      if (only_selected && (event == nullptr || !event->selected())) continue;
      out.add(1, [&](int entry) {
        const Track& track = tracks[i];
        const auto units = static_cast<float>(larger(abs(int{track.charge}), 1));
        rows[entry] = i;
        parameters[entry] = Hypothesis{track.mass > 0 ? track.mass : fit.mass, units}.applied_to(
            parameters_of<float>(volume, track, fit));
        vertices[entry] =
            model.has_target ? model.target : Point<float>{{track.first.x, track.first.y, track.first.z}, {}, {}};
        if (event != nullptr) vertices[entry] = {{event->x, event->y, event->z}, {event->covariances}, {}};
      });
    }
  }
};

/// A TrackAtVertex in lanes.
template <class T>
struct alignas(kRecordAlignment<T>) PlacedTrack {
  Tuple<T, 5> state;
  Symmetric<T, 5> covariance;
  T impact, chi2;
  Vec2<T> unused;
};

/// For each of those.
struct PlaceAtVertex {
  static constexpr bool kInLanes = true;
  VolumeView volume;
  float target_scattering;
  const int* rows;
  const TrackParameters<float>* parameters;
  const Point<float>* vertices;
  const Track* tracks;
  const TrackInCollision* membership;
  TrackAtVertex* out;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    std::array<PlacedTrack<float>, L::kWidth> all;
    L::split(place<L>(L::gather(parameters, L::items(pack)), L::gather(vertices, L::items(pack))), all);
    for (int lane = 0; lane < pack.count; ++lane) {
      const int row = rows[pack.first + lane];
      auto& [state, covariance, impact, chi2, unused] = all[lane];
      for (int i = 0; i < 3 && tracks[row].momentum_measured == 0; ++i) {
        state(i) = 0;
        for (int j = 0; j < 5; ++j) covariance(i, j) = 0;
      }
      out[row] = {state(0), state(1), state(2),
                  state(3), state(4), covariance.cells,
                  impact,   chi2,     membership[row].is_primary ? 1U : 0U};
    }
  }

 private:
  template <class L, class T = typename L::Real>
  [[nodiscard]] FLES_INLINE PlacedTrack<T> place(const TrackParameters<T>& first, const Point<T>& vertex) const {
    constexpr float kRounding = 1.0001F;  // As in ExtrapolateToTarget.
    constexpr float kFar = 1e4F;          // cm
    const Transfer<T> way = transfer<L>(volume, first, vertex.position.z);
    TrackParameters<T> there = moved(volume, first, way, vertex.position.z);
    // One that curls up on its way back keeps the momentum of its first hit.
    const auto arrived = way.arrived() && is_positive(corner(there.covariance));
    assign_where(!arrived, there, first);

    const T inverse_p2 = square(there.inverse_p);
    const Symmetric<T, 2> angles = dense(
        slope_scattering<T>(there.slope, path_factor(there.slope),
                            square(there.charge) * inverse_p2 * (1.0F + there.mass2 * inverse_p2) * target_scattering));
    const Symmetric<T, 2> of_vertex = transformed(vertex.covariance, Point<T>::miss_gradient(there.slope));
    const auto covariance = Symmetric<T, 5>::of([&](int i, int j) {
      if (i < kTx) return there.covariance(i, j) * (i == j ? kRounding : 1.0F) + of_vertex(i, j);
      return i < kQp && j >= kTx ? there.covariance(i, j) + angles(i - kTx, j - kTx) : there.covariance(i, j);
    });
    const Kinematics<T> kinematics(kinematic_part(there));
    const auto gradient = Matrix<T, 5, 5>::of([&](int i, int j) {
      return i < 3 && j >= kTx ? kinematics.gradient(i, j - kTx) : T(i - 3 == j ? 1.0F : 0.0F);
    });
    Vec2<T> miss = there.position - Vec2<T>{vertex.position.x, vertex.position.y};
    assign_where(!arrived, miss, {kFar, kFar});
    const Tuple<T, 4>& p = kinematics.momentum;
    return {{{p(0), p(1), p(2), miss.x, miss.y}},
            transformed(covariance, gradient),
            distance_across(miss, there.slope),
            dot(miss, inverse(corner(covariance)) * miss),
            {0.0F, 0.0F}};
  }
};

/// For each event.
struct SumQVectors {
  Table<Track> tracks;
  const int* event_rows;
  const TrackAtVertex* at_vertex;
  float subevent_slope;
  bool only_selected;
  Event* events;

  FLES_INLINE void operator()(int item) const {
    Event& event = events[item];
    if (only_selected && !event.selected()) return;
    const int begin = first_row_not(0, tracks.size(), [&](int row) { return tracks[row].window < event.window; });
    const int end = first_row_not(begin, tracks.size(), [&](int row) { return tracks[row].window == event.window; });
    std::array<QVectors, 2> sums{};
    for (int row = begin; row < end; ++row) {
      if (event_rows[row] != item || at_vertex[row].primary == 0) continue;
      const TrackAtVertex& track = at_vertex[row];
      // Without a field, its direction is that of its first hit.
      const Vec3<float> p = track.pz > 0 ? Vec3<float>{track.px, track.py, track.pz}
                                         : Vec3<float>{tracks[row].first.tx, tracks[row].first.ty, 1};
      const float pt = sqrt(square(p.x) + square(p.y));
      if (!(pt > 0)) continue;
      const float cosine = p.x / pt;
      const float sine = p.y / pt;
      QVectors& own = sums[p.z > pt * subevent_slope ? 1 : 0];
      own = {own.tracks + 1, own.q1x + cosine, own.q1y + sine, own.q2x + (square(cosine) - square(sine)),
             own.q2y + 2 * cosine * sine};
    }
    event.backward = sums[0];
    event.forward = sums[1];
  }
};

}  // namespace fles
