#pragma once

#include "reco/data/tracks.hpp"
#include "reco/exec/row_sorter.hpp"
#include "reco/exec/tables.hpp"
#include "reco/math/warp.hpp"

namespace fles {

/// The arrays of a Tracks in an executor's memory.
struct ResidentTracks {
  Table<Track> tracks;
  Table<std::uint64_t> hit_ids;
  const int* hit_rows;  ///< Beside each id, its row among resident hits.
  Table<std::uint32_t> seeds;
};

/// Where a batch's tracks go among those of earlier batches.
struct TrackDestination {
  Track* tracks;
  std::uint64_t* hit_ids;
  int* hit_rows;
  std::uint32_t* seeds;
  std::size_t first_hit;
};

/// For each fitted track in order of window: gives it its index and its place. The list's entries are the hits.
struct PlaceTracks {
  List list;
  const std::uint64_t* order;  ///< Its upper halves are the windows.
  ResidentTracks fitted;
  int first_row;  ///< Of the hits that the batch has loaded.
  TrackDestination to;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      const Track& track = fitted.tracks[row_in(order[i])];
      out.add(track.hit_count, [&](int first) {
        copy_in_row(to.tracks + i, &track);
        to.tracks[i].index = i - first_row_not(0, i, [&](int other) { return order[other] >> 32U < order[i] >> 32U; });
        to.tracks[i].first_hit = to.first_hit + first;
        if (fitted.seeds.size() > 0) to.seeds[i] = fitted.seeds[row_in(order[i])];
        for (int hit = 0; hit < track.hit_count; ++hit) {
          to.hit_ids[first + hit] = fitted.hit_ids.first[track.first_hit + hit];
          to.hit_rows[first + hit] = first_row + fitted.hit_rows[track.first_hit + hit];
        }
      });
    }
  }
};

}  // namespace fles
