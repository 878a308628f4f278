#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "reco/math/columns.hpp"
#include "reco/math/dense.hpp"
#include "reco/pid/rich/settings.hpp"

// The localised Hough transform. The camera is cut into tiles of possible centres, each so small that its votes stay in
// registers. A hit votes with a stamp: a table of what it gives to each centre and radius, by their offset from it.
// Votes are integers, so the order of adding them does not matter.
namespace fles::rich {

/// The votes for two radii, a byte each, so that one addition counts both.
using VotePair = std::uint16_t;

inline constexpr int kTileCells = 8;  ///< Along each side.
inline constexpr int kRadii = 8;
inline constexpr int kPairs = kRadii / 2;
inline constexpr int kTilePairs = kTileCells * kTileCells * kPairs;
inline constexpr int kCellsPerLargestRadius = 10;
/// Hits are sorted into bins as large as tiles. So many of them along each side hold all hits that vote on a tile.
inline constexpr int kBinsPerTile = 4;
inline constexpr int kReachCells = (kBinsPerTile - 1) * kTileCells / 2;
inline constexpr int kStampCells = (kBinsPerTile + 1) * kTileCells - 1;
/// There is a stamp for each place of the hit in its cell, so many along each side.
inline constexpr int kPhases = 2;
inline constexpr int kStampPairs = kStampCells * kStampCells * kPairs;
inline constexpr int kFullVote = 8;
/// A stamp holds each vote plus this, so that none is negative.
inline constexpr int kNoVote = 2;
static_assert((kNoVote + kFullVote) * kMostRingTileHits <= std::numeric_limits<std::int16_t>::max());

/// The hits of a short time as columns, in order of bin. Each column has kMostLanes entries to spare.
struct FrameView {
  const float *x, *y;
  const float* free;  ///< 1, or 0 once a ring has taken the hit.
};

/// The rows of a frame that hold a tile's hits: a run for each row of bins.
struct Runs {
  std::array<int, kBinsPerTile> begin, end;

  [[nodiscard]] int size() const {
    return sum_of<kBinsPerTile>([&](int run) { return end[run] - begin[run]; });
  }
};

/// Writes the rows at which `wanted(row)`, a mask of the lanes from that row on, holds. Returns their number.
template <class L, class Wanted>
FLES_INLINE int list_rows(const Runs& runs, int* rows, const Wanted& wanted) {
  int count = 0;
  for (int run = 0; run < kBinsPerTile; ++run) {
    for (int row = runs.begin[run]; row < runs.end[run]; row += L::kWidth) {
      const unsigned bits = L::bits(wanted(row)) & first_lanes<L>(runs.end[run] - row);
      L::store_set_bits(rows + count, bits, row);
      count += count_bits(bits);
    }
  }
  return count;
}

struct Peak {
  int votes;
  int x, y;  ///< The cell on the tile.
  int radius;
};

/// A register of votes, or a single one.
template <class L>
struct VoteLanes {
  static constexpr int kWidth = L::kWidth == 1 ? 1 : 2 * L::kWidth;
  using Pairs [[gnu::vector_size(kWidth * sizeof(VotePair))]] = VotePair;
  using Counts [[gnu::vector_size(kWidth * sizeof(VotePair))]] = std::int16_t;
};

/// The centre and radius in one tile to which the free hits give most votes. Of equals, every width takes the same.
struct VoteOnTile {
  FrameView hits;
  Runs runs;
  float x, y;   ///< The tile's middle.
  float reach;  ///< Hits further from there have no vote.
  const VotePair* stamps;
  const int* stamp_of_hit;  ///< With `stamp_of_tile`, where in `stamps` its vote for the tile's first cell is.
  int stamp_of_tile;
  int min_hits;

  template <class L>
  FLES_INLINE Peak operator()(L /*lanes*/) const {
    std::array<int, kMostRingTileHits + kMostLanes> voters;
    const int count = list_rows<L>(runs, voters.data(), [&](int row) {
      return square(L::load(hits.x + row) - x) + square(L::load(hits.y + row) - y) <
             L::load(hits.free + row) * square(reach);
    });
    if (count < min_hits) return {};
    for (int i = 0; i < count; ++i) voters[i] = stamp_of_hit[voters[i]] + stamp_of_tile;
    return highest<VoteLanes<L>>(voters.data(), count);
  }

 private:
  static constexpr int kRegisters = 8;
  static constexpr int kRow = kTileCells * kPairs;

  FLES_INLINE static constexpr int in_stamp(int pair) { return pair / kRow * kStampCells * kPairs + pair % kRow; }

  /// Adds the votes for the pairs from `first` on. For each register of pairs, `counts` has one of the lower radii and
  /// one of the upper.
  template <class V>
  FLES_INLINE void add_up(const int* voters, int count, int first, typename V::Counts* counts) const {
    constexpr int kVotersPerByte = 255 / (kNoVote + kFullVote);
    for (int voter = 0; voter < count;) {
      typename V::Pairs sums[kRegisters] = {};
      for (const int end = smaller(voter + kVotersPerByte, count); voter < end; ++voter) {
        const VotePair* const stamp = stamps + in_stamp(first) + voters[voter];
        FLES_UNROLL
        for (int i = 0; i < kRegisters; ++i) {
          typename V::Pairs votes;
          std::memcpy(&votes, stamp + in_stamp(i * V::kWidth), sizeof(votes));
          sums[i] += votes;
        }
      }
      FLES_UNROLL
      for (int i = 0; i < kRegisters; ++i) {
        counts[2 * i] += same_bytes<typename V::Counts>(sums[i] & 255);
        counts[2 * i + 1] += same_bytes<typename V::Counts>(sums[i] >> 8);
      }
    }
  }

  template <class V>
  FLES_INLINE Peak highest(const int* voters, int count) const {
    using Counts = typename V::Counts;
    constexpr int kPlaces = 2 * kTilePairs;
    Counts best{};
    Counts best_place{};
    Counts places{};
    for (int lane = 0; lane < V::kWidth; ++lane) places[lane] = static_cast<std::int16_t>(2 * lane);
    for (int first = 0; first < kTilePairs; first += kRegisters * V::kWidth) {
      Counts counts[2 * kRegisters];
      FLES_UNROLL
      for (Counts& these : counts) these = Counts{};
      add_up<V>(voters, count, first, counts);
      FLES_UNROLL
      for (int i = 0; i < 2 * kRegisters; ++i) {
        best_place = counts[i] > best ? places : best_place;
        best = counts[i] > best ? counts[i] : best;
        places = i % 2 == 0 ? places + 1 : places + std::int16_t{2 * V::kWidth - 1};
      }
    }
    int key = 0;
    for (int lane = 0; lane < V::kWidth; ++lane)
      key = larger(key, best[lane] * kPlaces + kPlaces - 1 - best_place[lane]);
    const int place = kPlaces - 1 - key % kPlaces;
    return {key / kPlaces - kNoVote * count, place / kRadii % kTileCells, place / kRadii / kTileCells, place % kRadii};
  }
};

}  // namespace fles::rich
