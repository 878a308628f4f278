#pragma once

#include "reco/data/tracks.hpp"
#include "reco/math/warp.hpp"
#include "reco/tracking/ca/candidates.hpp"
#include "reco/tracking/chain/loading.hpp"
#include "reco/tracking/grid/grid.hpp"
#include "reco/tracking/kalman/fit.hpp"

// The last stages: choose the tracks that each window owns, fit them, and write them as users get them.
namespace fles {

struct LoadedWindow {
  std::int64_t window;
  std::int64_t origin_ns;  ///< The zero of its hits' times.
};

/// For each track. A track belongs to the window whose borders hold the time of its anchor: its first hit among the
/// stations with the best clocks. Unlike a fitted time, that is the same in both windows that see the track.
struct ListOwnTracks {
  List list;
  DetectorView detector;
  Grid grid;
  const WindowSource* sources;
  Candidates tracks;
  int* own;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      int anchor = kNone;
      int stations = 0;
      float best_dt = 0;
      for (int s = 0; s < detector.station_count; ++s) {
        const int hit = tracks.hits.at(i, s);
        if (hit == kNone) continue;
        ++stations;
        if (anchor == kNone || detector.stations[s].max_dt < best_dt) {
          anchor = hit;
          best_dt = detector.stations[s].max_dt;
        }
      }
      const WindowSource& source = sources[tracks.entries[i].window];
      if (tracks.entries[i].state == Candidate::kAccepted && stations >= static_cast<int>(kMinStations) &&
          source.owns(grid.rows[anchor])) {
        out.add(1, [&](int entry) { own[entry] = i; });
      }
    }
  }
};

/// For each own track.
struct ListHitIds {
  List list;
  Grid grid;
  const std::uint64_t* id_of_row;
  Candidates tracks;
  const int* own;
  std::uint64_t* ids;
  int* rows;             ///< Of the HitColumns.
  std::uint32_t* seeds;  ///< By own track. May be null.

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      out.begin(i);
      if (seeds != nullptr) seeds[i] = tracks.entries[own[i]].seed;
      tracks.for_each_hit(own[i], [&](int hit) {
        out.add(1, [&](int entry) {
          ids[entry] = id_of_row[grid.rows[hit]];
          rows[entry] = grid.rows[hit];
        });
      });
    }
  }
};

/// Of a track's hits in order of z: `hit_at(i)` gives a Measurement, and `sample_at(i)` a LossSample.
template <class HitAt, class SampleAt>
FLES_INLINE FitHints<float> hints_of(int count, const HitAt& hit_at, const SampleAt& sample_at, bool timed,
                                     float dedx_ceiling) {
  DedxMean mean;
  for (int i = 0; i < count; ++i) mean.preview(sample_at(i).loss);
  for (int i = 0; i < count; ++i) {
    const LossSample sample = sample_at(i);
    if (!(sample.loss > 0)) continue;
    // Of three hits in a row, two lie on different stations.
    const int first = clamped(i - 1, 0, count - 3);
    const Measurement<float>& a = hit_at(first);
    const Measurement<float>& b = hit_at(first + 2);
    mean.add(sample, heading_of((b.position - a.position) * (1 / (b.z - a.z))).path);
  }
  return mean.hints(timed, dedx_ceiling);
}

/// For each own track.
struct MeasureDedx {
  Grid grid;
  Candidates tracks;
  const int* own;
  bool timed;
  float dedx_ceiling;
  std::array<float, kMaxStations> full_strips;  ///< As in Plan.
  FitHints<float>* hints;

  FLES_INLINE void operator()(int i) const {
    const int* const hits = tracks.hits.row(own[i]);
    std::array<std::uint8_t, kSlotsPerStation * kMaxStations> slots;
    int count = 0;
    for (int slot = 0; slot < tracks.hits.stride; ++slot) {
      if (hits[slot] != kNone) slots[count++] = static_cast<std::uint8_t>(slot);
    }
    hints[i] = hints_of(
        count, [&](int k) -> const Measurement<float>& { return grid.hits[hits[slots[k]]]; },
        [&](int k) {
          return LossSample{grid.losses[hits[slots[k]]], full_strips[slots[k] / kSlotsPerStation]};
        },
        timed, dedx_ceiling);
  }
};

FLES_INLINE TrackState track_state(const FittedState<float>& state, std::int64_t time_ns) {
  return {state.z, state.x, state.y, state.tx, state.ty, state.qp, state.covariances, state.t, time_ns};
}

/// For each own track. Track::index is left holding the window's place in the batch.
struct FitOwnTracks {
  static constexpr bool kInLanes = true;
  static constexpr int kMostRegisters = 168;
  DetectorView detector;
  FitSettings settings;
  const Measurement<float>* hits;
  const LoadedWindow* windows;
  Candidates tracks;
  const int* own;
  const int* first_hit;
  const FitHints<float>* hints;
  Track* out;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    std::array<FittedTrack<float>, L::kWidth> fitted;
    L::split(TrackFit<L>::run(detector, settings, hits, tracks.hits, L::gather(own, L::items(pack)),
                              L::gather(hints, L::items(pack))),
             fitted);
    for (int lane = 0; lane < pack.count; ++lane) write(pack.first + lane, fitted[lane]);
  }

  FLES_INLINE void write(int i, const FittedTrack<float>& fit) const {
    const Candidate& found = tracks.entries[own[i]];
    const int place = found.window;
    std::uint64_t stations = 0;
    for (int s = 0; s < detector.station_count; ++s)
      stations |= (tracks.hits.at(own[i], s) == kNone ? 0ULL : 1ULL) << s;
    const LoadedWindow& window = windows[place];
    const Track track{
        .window = window.window,
        .first_hit = static_cast<std::uint64_t>(first_hit[i]),
        .index = static_cast<std::uint32_t>(place),
        .hit_count = static_cast<std::uint16_t>(first_hit[i + 1] - first_hit[i]),
        .momentum_measured = static_cast<std::uint16_t>(fit.momentum_measured),
        .chi2 = fit.chi2,
        .ndf = static_cast<std::int32_t>(fit.ndf),
        .first = track_state(fit.first, window.origin_ns + static_cast<std::int64_t>(fit.first_ns)),
        .last = track_state(fit.last, window.origin_ns + static_cast<std::int64_t>(fit.last_ns)),
        .dedx = hints[i].dedx,
        .sigma_dedx = hints[i].dedx * sqrt(dedx_variance(hints[i].samples, hints[i].dedx, detector.dedx_ceiling)),
        .mass = fit.identity.mass,
        .charge = static_cast<std::int16_t>(fit.momentum_measured *
                                            (fit.first.qp < 0 ? -fit.identity.units : fit.identity.units)),
        .species = static_cast<std::uint16_t>(fit.identity.species),
        .score = found.estimate.score,
        .pass = static_cast<std::uint32_t>(found.pass),
        .stations = stations};
    store_in_row(out + i, track);
  }
};

/// The same in double precision. Only CPUs have it.
struct FitInDouble : FitOwnTracks {
  using Real = double;
};

}  // namespace fles
