#pragma once

#include "reco/exec/pair_list.hpp"
#include "reco/tracking/grid/regions.hpp"

// The searches of the grid. Each calls `add(lane, first, bits)`, where bit `i` says that the entry `first + i` is in
// that lane's region. The calls come in order of lane, then query, then entry, and may have no bit.
namespace fles {

/// A region in each lane, and the part of the grid that covers it.
template <class L, template <class> class Region>
struct Query {
  using Real = typename L::Real;
  using Index = typename L::Index;

  unsigned lanes = 0;  ///< A bit for each lane that searches.
  Index layer;
  Region<Real> region;
  Real low, high;              ///< See LayerBins::place_of().
  Real first_slab, last_slab;  ///< A batch has few enough for a float to count them.

  /// `layers` may be kNone where a lane does not search.
  FLES_INLINE void aim(const Grid& grid, const Index& layers, const Region<Real>& regions, unsigned searching) {
    lanes = searching;
    layer = layers;
    region = regions;
    // Rounding must not leave a hit of the region outside, or it would matter how a back end searches.
    constexpr float kRounding = 1e-5F;
    const Real extent = region.v_extent();
    const Real v_extent = plus_product<Real>(extent, extent + abs(region.centre.y), kRounding);
    const LayerBins<Real> bins = gather_alike<L>(&grid.layers->bins, layer, sizeof(Layer));
    low = bins.place_of(region.centre.y - v_extent);
    high = larger(bins.place_of(region.centre.y + v_extent), low);
    const Index base = gather_alike<L>(&grid.layers->first_slab, layer, sizeof(Layer));
    first_slab = L::to_real(base + L::to_index(bins.bin_at(region.times.low)));
    last_slab = larger(L::to_real(base + L::to_index(bins.bin_at(region.times.high))), first_slab);
  }
};

/// What a search looks through: all hits of the grid, or a subset of them in the same order.
struct SearchSpace {
  const Grid& grid;
  const PlaceColumns& places;
  const int* entry_of_hit;  ///< Where each hit of the grid is, or would be, in the subset. Null for all hits.
  int limit;                ///< A search flags its window rather than look at more entries.

  struct Run {
    int begin, end;
  };

  [[nodiscard]] FLES_INLINE Run run_of(int slab, float low, float high) const {
    const Run hits{grid.cell_begin[grid.cell_of(slab, low)], grid.cell_begin[grid.cell_of(slab, high) + 1]};
    return entry_of_hit == nullptr ? hits : Run{entry_of_hit[hits.begin], entry_of_hit[hits.end]};
  }
};

/// Searches for one SIMD lane, a pack of entries at a time. `run` is that of its first slab.
template <class L, template <class> class Region, class Add>
FLES_INLINE void search_lane(const SearchSpace& space, const Query<L, Region>& query, int lane, SearchSpace::Run run,
                             const Add& add) {
  const auto region = converted<typename L::Real>(L::lane(query.region, lane));
  const PlaceColumns& places = space.places;
  const auto last_slab = static_cast<int>(L::lane(query.last_slab, lane));
  int left = space.limit;
  for (auto slab = static_cast<int>(L::lane(query.first_slab, lane));;) {
    left -= run.end - run.begin;
    if (left < 0) return space.grid.flag_window_of(L::lane(query.layer, lane));
    scan_rows<L>(
        run.begin, run.end,
        [&](int entry) {
          return region.holds(L::load(places.u + entry), L::load(places.v + entry), L::load(places.t + entry));
        },
        [&](int first, unsigned bits) { add(lane, first, bits); });
    if (slab++ == last_slab) return;
    run = space.run_of(slab, L::lane(query.low, lane), L::lane(query.high, lane));
  }
}

/// With one lane, the whole team goes through its slabs in step, also those who have none.
template <class T, template <class> class Region, class Add>
FLES_INLINE void search_apart(const SearchSpace& space, const std::array<Query<OneLane<T>, Region>, 1>& queries,
                              const Add& add) {
  const Team team;
  const auto holds = [&](const Region<T>& region, std::ptrdiff_t entry) {
    return region.holds(in_chunks(space.places.u)[entry], in_chunks(space.places.v)[entry],
                        in_chunks(space.places.t)[entry]);
  };
  const auto& query = queries[0];
  int slab = query.lanes == 0 ? 0 : static_cast<int>(query.first_slab);
  int end_slab = query.lanes == 0 ? 0 : static_cast<int>(query.last_slab) + 1;
  for (int left = space.limit; team.any(slab < end_slab); ++slab) {
    SearchSpace::Run run = slab < end_slab ? space.run_of(slab, query.low, query.high) : SearchSpace::Run{};
    left -= run.end - run.begin;
    if (left < 0) {
      space.grid.flag_window_of(query.layer);
      run = {};
      end_slab = 0;
    }
    scan_rows_in_team<OneLane<T>>(team, run.begin, run.end, query.region, holds,
                                  [&](int first, unsigned bits) { add(0, first, bits); });
  }
}

/// For lanes that lie far apart.
template <class L, template <class> class Region, std::size_t kQueries, class Add>
FLES_INLINE void search_apart(const SearchSpace& space, const std::array<Query<L, Region>, kQueries>& queries,
                              const Add& add) {
  // All first runs are looked up before any is tested, so that their misses of the cache overlap.
  std::array<std::array<SearchSpace::Run, L::kWidth>, kQueries> runs;
  unsigned lanes = 0;
  for (std::size_t q = 0; q < kQueries; ++q) {
    const Query<L, Region>& query = queries[q];
    lanes |= query.lanes;
    for_each_lane<L>(query.lanes, [&](int lane) {
      const auto run = runs[q][lane] = space.run_of(static_cast<int>(L::lane(query.first_slab, lane)),
                                                    L::lane(query.low, lane), L::lane(query.high, lane));
      for (const float* column : {space.places.u, space.places.v, space.places.t}) prefetch(column + run.begin);
    });
  }
  for_each_lane<L>(lanes, [&](int lane) {
    for (std::size_t q = 0; q < kQueries; ++q) {
      if (((queries[q].lanes >> lane) & 1U) != 0) search_lane(space, queries[q], lane, runs[q][lane], add);
    }
  });
}

/// For lanes that are mostly neighbours in the grid. Their regions cover much the same entries, so it tests an entry at
/// a time for all lanes at once. That takes far fewer instructions and branches than a search for each.
template <class L, template <class> class Region, std::size_t kQueries>
class JointSearch {
 public:
  using Real = typename L::Real;
  using Index = typename L::Index;

  std::array<Query<L, Region>, kQueries> queries;

  // The steps, in their order.

  FLES_INLINE void locate(const SearchSpace& space) {
    parts_ = 0;
    is_close_ = true;
    for (const auto& query : queries) is_close_ = is_close_ && (query.lanes == 0 || add_parts(space, query));
  }

  FLES_INLINE void test(const SearchSpace& space) {
    int words = 0;
    unsigned found = 0;
    for (int p = 0; is_close_ && p < parts_; ++p) {
      const Region<Real> region = part_[p].query->region;
      for (auto [first, end] = part_[p].run; first < end; first += kWordBits) {
        Index bits{};
        for (std::ptrdiff_t i = smaller(first + kWordBits, end); i-- > first;)
          bits = (bits << 1) - L::minus_one_if(region.holds(space.places.u[i], space.places.v[i], space.places.t[i]));
        first_[words] = first;
        bits_[words] = bits &= lanes_[p];
        const unsigned lanes = L::sign_bits(bits | -bits);
        found |= lanes;
        words += lanes != 0 ? 1 : 0;
      }
    }
    words_ = words;
    found_ = found;
  }

  template <class Add>
  FLES_INLINE void report(const SearchSpace& space, const Add& add) const {
    if (!is_close_) return search_apart(space, queries, add);
    for_each_lane<L>(found_, [&](int lane) {
      for (int word = 0; word < words_; ++word)
        add(lane, first_[word], static_cast<unsigned>(L::lane(bits_[word], lane)));
    });
  }

 private:
  static constexpr int kEntriesPerLane = 12;  ///< Beyond this, a search for each is faster.
  static constexpr int kMostParts = 16;
  static constexpr int kMostWords = kMostParts + kQueries * kEntriesPerLane * L::kWidth / kWordBits;

  /// What some lanes search in one slab.
  struct Part {
    const Query<L, Region>* query;
    SearchSpace::Run run;
  };

  /// Returns false if the lanes lie too far apart.
  FLES_INLINE bool add_parts(const SearchSpace& space, const Query<L, Region>& query) {
    constexpr float kDone = 1e30F;
    int left = smaller(space.limit, kEntriesPerLane * count_bits(query.lanes));
    Real next = select(L::to_real((Index{} + static_cast<int>(query.lanes)) >> L::items({0, L::kWidth}) & 1) > 0.0F,
                       query.first_slab, Real(kDone));
    for (float slab = L::least(next); slab < kDone; slab = L::least(next)) {
      if (parts_ == kMostParts) return false;
      const auto here = next == slab;
      const auto run = space.run_of(static_cast<int>(slab), L::least(select(here, query.low, Real(1.0F))),
                                    -L::least(select(here, 0.0F - query.high, Real(0.0F))));
      left -= run.end - run.begin;
      lanes_[parts_] = L::minus_one_if(here);
      part_[parts_] = {&query, run};
      parts_ += run.begin < run.end ? 1 : 0;
      next = select(here, select(next < query.last_slab, next + 1.0F, Real(kDone)), next);
    }
    return left >= 0;
  }

  bool is_close_;
  int parts_, words_;
  unsigned found_;  ///< The lanes with any entry.
  std::array<Part, kMostParts> part_;
  std::array<int, kMostWords> first_;
  std::array<Index, kMostParts> lanes_;  ///< By part.
  std::array<Index, kMostWords> bits_;   ///< Bit `i` of a lane: the entry `first + i` is in its region.
};

/// One lane has nothing to share.
template <class T, template <class> class Region, std::size_t kQueries>
class JointSearch<OneLane<T>, Region, kQueries> {
 public:
  std::array<Query<OneLane<T>, Region>, kQueries> queries;

  FLES_INLINE void locate(const SearchSpace& /*space*/) {}
  FLES_INLINE void test(const SearchSpace& /*space*/) {}
  template <class Add>
  FLES_INLINE void report(const SearchSpace& space, const Add& add) const {
    search_apart(space, queries, add);
  }
};

template <class L>
FLES_INLINE std::array<Query<L, Box>, 1> query_for(const Grid& grid, const typename L::Index& layers,
                                                   const Box<typename L::Real>& boxes, unsigned lanes) {
  std::array<Query<L, Box>, 1> queries;
  queries[0].aim(grid, layers, boxes, lanes);
  return queries;
}

}  // namespace fles
