#pragma once

#include <cstdint>
#include <span>

#include "reco/data/hit_columns.hpp"
#include "reco/exec/arena.hpp"
#include "reco/exec/buffer.hpp"
#include "reco/tracking/chain/hit_converter.hpp"
#include "reco/tracking/chain/output.hpp"
#include "reco/tracking/chain/plan.hpp"
#include "reco/tracking/chain/resident_tracks.hpp"

// Fits tracks again, for the species that other detectors have found.
namespace fles {

struct RefitRequest {
  int track;
  int hypothesis;  ///< As in FitHints.
};

/// For each request: lays the track's hits out as FitOwnTracks takes them, in a window of its own.
struct LoadRefits {
  const RefitRequest* requests;
  ResidentTracks tracks;
  HitColumns columns;
  AlignmentView alignment;
  HitConverter convert;
  Measurement<float>* hits;
  LoadedWindow* windows;
  Candidates candidates;
  int* own;
  FitHints<float>* hints;

  FLES_INLINE void operator()(int i) const {
    const Track& track = tracks.tracks[requests[i].track];
    windows[i] = {track.window, track.first.time_ns};
    candidates.entries[i] = {{}, i, Candidate::kAccepted, 0, 0};
    candidates.clear_hits(i);
    own[i] = i;
    for (int k = 0; k < track.hit_count; ++k) {
      const Hit hit = alignment.aligned(columns[tracks.hit_rows[track.first_hit + k]]);
      const int place = i * candidates.hits.stride + k;
      hits[place] = convert(hit, track.first.time_ns);
      candidates.hits.at(i, hit.station, candidates.hits.at(i, hit.station) == kNone ? 0 : 1) = place;
    }
    hints[i] = {0, 0, static_cast<float>(requests[i].hypothesis), 1};
  }
};

/// For each request.
struct StoreRefits {
  const RefitRequest* requests;
  const Track* refitted;
  Track* tracks;

  FLES_INLINE void operator()(int i) const {
    Track& track = tracks[requests[i].track];
    const Track& fit = refitted[i];
    track.chi2 = fit.chi2;
    track.first = fit.first;
    track.last = fit.last;
    track.mass = fit.mass;
    track.charge = fit.charge;
  }
};

/// For each track.
struct StoreSpecies {
  const std::uint16_t* species;
  Track* tracks;

  FLES_INLINE void operator()(int i) const { tracks[i].species = species[i]; }
};

class Refitter {
 public:
  /// Both must outlive it.
  Refitter(const Plan& plan, Executor& executor);

  /// Gives each track its `species`, and fits it again if they rule its mass out. `known` is the host's copy of the
  /// tracks, which lie at `tracks.tracks` and at `out`.
  void run(const DetectorView& detector, const HitColumns& columns, const ResidentTracks& tracks,
           std::span<const Track> known, std::span<const std::uint16_t> species, Track* out);

 private:
  struct Bounds {
    int requests, stop;
  };

  const Plan& plan_;
  Executor& executor_;
  Arena arena_;
  Mirror<RefitRequest> requests_;
  Mirror<std::uint16_t> species_;
  Mirror<Bounds> bounds_;
};

}  // namespace fles
