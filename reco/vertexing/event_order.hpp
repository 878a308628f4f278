#pragma once

#include "reco/data/events.hpp"
#include "reco/data/hash.hpp"
#include "reco/data/time_after.hpp"
#include "reco/vertexing/bursts.hpp"

// The stages that make events of the collisions.
namespace fles {

/// What event building needs of the setup and the menu.
struct EventModel {
  EventSettings settings;
  BeamSpot spot;
  WindowGrid grid;
  float target_z;
  float most_time_error;           ///< Of a track in a burst; ns.
  double hits_before, hits_after;  ///< How far a collision's hits may lie from it; ns.
};

/// For each window: makes room for its events. The list's offsets are the result.
struct CountEvents {
  List list;
  const WindowTracks* windows;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int window = pack.first; window < pack.first + pack.count; ++window) {
      out.begin(window);
      out.add(windows[window].collisions, [](int /*entry*/) {});
    }
  }
};

struct FoundCollision {
  double t;  ///< As TrackStart::t.
  int row;   ///< Of BurstArrays::collisions.
  bool flagged;
};

/// For each window: writes its events in order of time, with no decays or triggers yet, and gives them their tracks.
struct OrderEvents {
  static constexpr int kGroupThreads = 256;
  struct Shared {};
  BurstArrays arrays;
  EventModel model;
  const int* first_event;  ///< Of each window.
  FoundCollision* found;   ///< This and the keys have a row for each event.
  KeyedRow *keys, *spare_keys;
  int* index_of_collision;
  Event* events;
  std::int32_t* event_of_track;
  int* event_row_of_track;
  std::uint64_t* signatures;  ///< Of each event; see signature_of().

  template <class L, class G>
  FLES_INLINE void operator()(L /*lanes*/, G group, Shared& /*shared*/, int item) const {
    const WindowTracks window = arrays.windows[item];
    const int first = first_event[item];
    group.once([&] { list_collisions(window, first); });
    const KeyedRow* const by_time = sort_in_group(group, keys + first, spare_keys + first, window.collisions);
    group.for_each(window.collisions, [&](int index) {
      const FoundCollision& collision = found[by_time[index].row];
      index_of_collision[collision.row] = index;
      events[first + index] = event_of(collision, arrays.tracks.tracks[window.tracks.begin], index);
      signatures[first + index] = 0;
    });
    group.for_each(window.tracks.size(), [&](int i) {
      const int track = window.tracks.begin + i;
      const TrackInCollision own = arrays.membership[track];
      const int collision =
          own.collision != kNone ? own.collision : best_for(track, {first, first + window.collisions});
      const int index = collision == kNone ? kNoEvent : index_of_collision[collision];
      event_of_track[track] = index;
      event_row_of_track[track] = collision == kNone ? kNone : first + index;
      if (collision != kNone) atomic_count(&events[first + index].tracks);
      if (own.is_primary) atomic_count(&events[first + index].primaries);
      if (collision != kNone) atomic_max(&signatures[first + index], signature_of(track, own.is_primary));
    });
  }

 private:
  /// A hash of the track above its row plus one. The largest stands for its event, so that an event which gains or
  /// loses a few tracks, as when it is reconstructed without its neighbours, most likely keeps it.
  [[nodiscard]] FLES_INLINE std::uint64_t signature_of(int track, bool is_primary) const {
    const TrackState& state = arrays.tracks.tracks[track].first;
    const std::uint64_t rank = (is_primary ? std::uint64_t{1} << 31U : 0) | mixed(state.x, state.y) >> 33U;
    return rank << 32U | static_cast<std::uint64_t>(track + 1);
  }

  FLES_INLINE void list_collisions(const WindowTracks& window, int place) const {
    for (int b = 0; b < window.bursts; ++b) {
      const Burst burst = arrays.bursts[window.tracks.begin + b];
      const double zero = arrays.starts[arrays.order[burst.places.begin]].t;
      for (int row = burst.places.begin; row < burst.places.begin + burst.collisions; ++row, ++place) {
        found[place] = {zero + arrays.collisions[row].collision.t, row, !burst.complete};
        keys[place] = {found[place].t, place};
      }
    }
  }

  /// For a track that its burst has not placed: the collision under which its density is largest, or kNone.
  [[nodiscard]] FLES_INLINE int best_for(int track, RowRange places) const {
    const TrackStart start = arrays.starts[track];
    if (start.error == 0) return kNone;
    int best = kNone;
    float most = 0;
    for (int place = places.begin; place < places.end; ++place) {
      const FoundCollision& near = found[place];
      if (abs(near.t - start.t) > model.settings.time_sigmas * start.error) continue;
      const Collision& collision = arrays.collisions[near.row].collision;
      const VertexTrack<float> there =
          vertex_track_of(arrays.tracks.crossings[track], start, model.spot, near.t - collision.t);
      const float density = Match<float>(there, collision).as_any;
      if (density > most) best = near.row;
      most = larger(density, most);
    }
    return best;
  }

  [[nodiscard]] FLES_INLINE Event event_of(const FoundCollision& collision, const Track& first_track, int index) const {
    const FittedCollision& fitted = arrays.collisions[collision.row];
    const std::int64_t zero_ns = first_track.first.time_ns;
    const std::int64_t core_ns = first_track.window * model.grid.length_ns;
    const auto within_halo = [&](double t) {
      return clamped(time_after(zero_ns, t).ns, core_ns - model.grid.halo_ns,
                     core_ns + model.grid.length_ns + model.grid.halo_ns);
    };
    const Time time = time_after(zero_ns, collision.t);
    const int constraints = (model.settings.beam_spot_constraint ? 2 : 0) + (model.settings.target_constraint ? 1 : 0);
    return {
        .window = first_track.window,
        .index = static_cast<std::uint32_t>(index),
        .flagged = collision.flagged ? 1U : 0U,
        .triggers = 0,
        .hit_times = {within_halo(collision.t - model.hits_before), within_halo(collision.t + model.hits_after + 1)},
        .time_ns = time.ns,
        .time_fraction = time.fraction,
        .sigma_t = sqrt(fitted.t_variance),
        .x = fitted.collision.position.x,
        .y = fitted.collision.position.y,
        .z = model.target_z + fitted.collision.dz,
        .covariances = fitted.covariance.cells,
        .chi2 = fitted.chi2,
        .ndf = 2 * fitted.primaries - static_cast<float>(3 - constraints),
        .tracks = 0,
        .primaries = 0,
        .decays = 0};
  }
};

}  // namespace fles
