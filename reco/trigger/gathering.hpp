#pragma once

#include "reco/exec/hit_store.hpp"
#include "reco/exec/time_ranges.hpp"
#include "reco/tracking/chain/resident_tracks.hpp"
#include "reco/trigger/selection_chain.hpp"

// The stages that gather what is kept of a batch, so that nothing else leaves the executor.

namespace fles {

/// For each track or decay: lists its row if its event is selected.
struct ListSelectedRows {
  List list;
  const Event* events;
  const int* event_rows;
  int* rows;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      if (event_rows[i] != kNone && events[event_rows[i]].selected()) out.add(1, [&](int entry) { rows[entry] = i; });
    }
  }
};

/// For each of those tracks. The list's entries are their hits.
struct CopyTracks {
  List list;
  const int* rows;
  ResidentTracks all;
  const std::int32_t* all_events;
  const TrackAtVertex* all_at_vertex;
  TrackAtVertex* at_vertex;
  Track* tracks;
  std::int32_t* events;
  std::uint64_t* hit_ids;
  int* hit_rows;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      const Track& track = all.tracks[rows[i]];
      out.add(track.hit_count, [&](int first) {
        tracks[i] = track;
        tracks[i].first_hit = first;
        events[i] = all_events[rows[i]];
        at_vertex[i] = all_at_vertex[rows[i]];
        for (int hit = 0; hit < track.hit_count; ++hit) {
          hit_ids[first + hit] = all.hit_ids.first[track.first_hit + hit];
          hit_rows[first + hit] = all.hit_rows[track.first_hit + hit];
        }
      });
    }
  }
};

/// For each of those decays. The list's entries are their tracks.
struct CopyDecays {
  List list;
  const int* rows;
  const Decay* all;
  const std::uint32_t* all_tracks;
  Decay* decays;
  std::uint32_t* tracks;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      const Decay& decay = all[rows[i]];
      out.add(decay.track_count, [&](int first) {
        decays[i] = decay;
        decays[i].first_track = first;
        for (int track = 0; track < decay.track_count; ++track)
          tracks[first + track] = all_tracks[decay.first_track + track];
      });
    }
  }
};

/// For each entry of a list of rows.
struct MarkRows {
  const int* rows;
  std::uint8_t* marks;

  FLES_INLINE void operator()(int i) const { marks[rows[i]] = 1; }
};

/// For each hit.
struct ListMarkedHits {
  List list;
  const std::uint8_t* marks;
  std::uint64_t* rows;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) out.add(marks[i], [&](int entry) { rows[entry] = i; });
  }
};

/// For each hit, in order of time.
struct ListHitsWithin {
  List list;
  const std::int64_t* time_ns;
  TimeRanges wanted;
  std::uint64_t* rows;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    const int range = wanted.first_after(time_ns[pack.first]);
    if (range == wanted.ranges.size() || wanted.ranges[range].begin_ns > time_ns[pack.first + pack.count - 1]) return;
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      if (wanted.contains(time_ns[i])) out.add(1, [&](int entry) { rows[entry] = i; });
    }
  }
};

/// The hits of a batch, in order of whole nanoseconds.
struct BatchHits {
  ResidentHits hits;
  TimeRange range;    ///< They lie within it.
  bool ids_in_order;  ///< Within each nanosecond.
};

class Gatherer {
 public:
  explicit Gatherer(Executor& executor)
      : executor_(executor),
        tally_(executor),
        arena_(executor),
        rows_(executor),
        marks_(executor),
        ranges_(executor),
        sorter_(executor),
        store_(executor) {}

  /// Drops the tracks and decays whose events are not selected, and their entries of `event_of_track`. The new arrays
  /// last until the next call.
  void keep_selected(ResidentTracks& tracks, ResidentEvents& events);

  /// Both give hits in order of time and id. The ranges are those of union_of().
  [[nodiscard]] Hits hits_of(const ResidentTracks& tracks, const BatchHits& hits);
  [[nodiscard]] Hits hits_within(std::span<const TimeRange> ranges, const BatchHits& hits);

 private:
  struct Counts {
    int stop, tracks, hits, decays, decay_tracks, daughters;
  };

  [[nodiscard]] Hits listed_hits(const BatchHits& hits);

  Executor& executor_;
  Tally<Counts> tally_;
  Arena arena_;
  Buffer<std::uint64_t> rows_;
  Buffer<std::uint8_t> marks_;
  Mirror<TimeRange> ranges_;
  RowSorter sorter_;
  HitStore store_;
};

}  // namespace fles
