#pragma once

#include "reco/tracking/grid/grid.hpp"

namespace fles {

/// Matches are handed on as the bits of an int, without its sign.
inline constexpr int kWordBits = 31;

/// A region of a layer. With (du, dv, dt) the distance from its centre, a hit is inside if
/// du^2 < u_reach2, (dv - shear * du)^2 < v_reach2 + flare * du^2, and dt^2 < t_reach2.
template <class T>
struct Region {
  Vec2<T> centre;
  T u_reach2, v_reach2;
  T shear, flare;
  T t, t_shift;  ///< The centre is at t + t_shift. Differences from t are exact, wherever the window starts.
  T t_reach2;
  T v_extent, t_extent;  ///< Half the size of the box around it.

  /// In u and v, roughly.
  [[nodiscard]] FLES_INLINE T area() const { return 4.0F * sqrt(u_reach2 * (v_reach2 + flare * u_reach2 * 0.25F)); }

  [[nodiscard]] FLES_INLINE auto holds(const T& u, const T& v, const T& time) const {
    const T du = u - centre.x;
    const T dv = v - centre.y - shear * du;
    const auto near_in_v = dv * dv < v_reach2 + flare * (du * du);
    const auto near_in_time = square(time - t - t_shift) < t_reach2;
    return (du * du < u_reach2) & near_in_v & near_in_time;
  }

  FLES_INLINE static Region around(const Vec2<T>& centre, const Vec2<T>& reach2, const T& shear, const T& flare,
                                   const T& t, const T& t_shift, const T& t_reach) {
    const T v_extent = abs(shear) * sqrt(reach2.x) + sqrt(reach2.y + flare * reach2.x);
    return {centre, reach2.x, reach2.y, shear, flare, t, t_shift, square(t_reach), v_extent, t_reach};
  }

  FLES_INLINE static Region box(const Vec2<T>& centre, const Vec2<T>& reach, const T& t, const T& t_shift,
                                const T& t_reach) {
    return {centre, square(reach.x), square(reach.y), 0.0F, 0.0F, t, t_shift, square(t_reach), reach.y, t_reach};
  }
};

/// A region in each lane, and the part of the grid that covers it.
template <class L>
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
    const Real t = region.t + region.t_shift;
    const Real v_extent = region.v_extent + (region.v_extent + abs(region.centre.y)) * kRounding;
    const Real t_extent = region.t_extent + (region.t_extent + abs(region.t) + abs(region.t_shift)) * kRounding;
    const LayerBins<Real> bins = L::gather(&grid.layers->bins, layer, sizeof(Layer));
    low = bins.place_of(region.centre.y - v_extent);
    high = larger(bins.place_of(region.centre.y + v_extent), low);
    const Index base = L::gather(&grid.layers->first_slab, layer * static_cast<int>(sizeof(Layer) / sizeof(int)));
    first_slab = L::to_real(base + L::to_index(bins.bin_at(t - t_extent)));
    last_slab = larger(L::to_real(base + L::to_index(bins.bin_at(t + t_extent))), first_slab);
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

/// Searches for one lane, a pack of entries at a time.
template <class L, class Take>
FLES_INLINE void search_alone(const SearchSpace& space, const Query<L>& query, int lane, const Take& take) {
  const auto region = converted<typename L::Real>(L::lane(query.region, lane));
  const PlaceColumns& places = space.places;
  const auto last_slab = static_cast<int>(L::lane(query.last_slab, lane));
  int left = space.limit;
  for (auto slab = static_cast<int>(L::lane(query.first_slab, lane)); slab <= last_slab; ++slab) {
    const auto [begin, end] = space.run_of(slab, L::lane(query.low, lane), L::lane(query.high, lane));
    left -= end - begin;
    if (left < 0) return space.grid.flag_window_of(L::lane(query.layer, lane));
    // A GPU thread gathers a word of bits: its loads then overlap, and the threads of a warp part ways less often.
    constexpr int kStep = L::kWidth == 1 ? kWordBits : L::kWidth;
    for (int first = begin; first < end; first += kStep) {
      const int count = smaller(end - first, kStep);
      unsigned bits = 0;
      FLES_UNROLL_ON_GPU
      for (int i = 0; i < count; i += L::kWidth) {
        const int entry = first + i;
        bits |= L::bits(region.holds(L::load(places.u + entry), L::load(places.v + entry), L::load(places.t + entry)))
                << i;
      }
      if (bits != 0) take(lane, first, bits & ((1U << count) - 1));
    }
  }
}

/// Searches for all lanes at once, an entry at a time. Lanes mostly hold neighbours in the grid, whose regions cover
/// much the same entries; this then takes far fewer instructions and branches than a search for each.
template <class L>
class JointSearch {
 public:
  using Real = typename L::Real;
  using Index = typename L::Index;

  /// Returns false if the lanes lie too far apart.
  FLES_INLINE bool add(const SearchSpace& space, const Query<L>& query) {
    constexpr float kDone = 1e30F;
    int left = smaller(space.limit, kEntriesPerLane * count_bits(query.lanes));
    int runs = 0;
    std::array<Part, kMostWords> parts;
    Real next = select(L::to_real((Index{} + static_cast<int>(query.lanes)) >> L::items({0, L::kWidth}) & 1) > 0.0F,
                       query.first_slab, Real(kDone));
    for (float slab = L::least(next); slab < kDone; slab = L::least(next)) {
      const auto here = next == slab;
      const auto run = space.run_of(static_cast<int>(slab), L::least(select(here, query.low, Real(1.0F))),
                                    -L::least(select(here, 0.0F - query.high, Real(0.0F))));
      left -= run.end - run.begin;
      if (left < 0 || runs == kMostWords) return false;
      parts[runs] = {select(here, query.region.u_reach2, Real(0.0F)), run};
      runs += run.begin < run.end ? 1 : 0;
      next = select(here, select(next < query.last_slab, next + 1.0F, Real(kDone)), next);
    }

    Region<Real> region = query.region;
    for (int part = 0; part < runs; ++part) {
      region.u_reach2 = parts[part].u_reach2;
      for (auto [first, end] = parts[part].run; first < end; first += kWordBits) {
        if (words_ == kMostWords) return false;
        test(region, space.places, first, smaller(first + kWordBits, end));
      }
    }
    return true;
  }

  template <class Take>
  FLES_INLINE void report(const Take& take) const {
    for_each_bit(found_, [&](int lane) {
      for (int word = 0; word < words_; ++word) take(lane, first_[word], static_cast<unsigned>(bits_[word][lane]));
    });
  }

 private:
  static constexpr int kEntriesPerLane = 12;  ///< Beyond this, a search for each is faster.
  static constexpr int kMostWords = 16;

  /// What some lanes search in one slab. The others' regions are made empty.
  struct Part {
    Real u_reach2;
    SearchSpace::Run run;
  };

  FLES_INLINE void test(const Region<Real>& region, const PlaceColumns& places, int first, int end) {
    Index bits{};
    for (int i = end; i-- > first;)
      bits = bits + bits - L::minus_one_if(region.holds(places.u[i], places.v[i], places.t[i]));
    first_[words_] = first;
    bits_[words_] = bits;
    const unsigned found = L::bits(L::to_real(bits) > 0.0F);
    found_ |= found;
    words_ += found != 0 ? 1 : 0;
  }

  unsigned found_ = 0;  ///< The lanes with any entry.
  int words_ = 0;
  std::array<int, kMostWords> first_;
  std::array<Index, kMostWords> bits_;  ///< Bit `i` of a lane: the entry `first + i` is in its region.
};

/// Calls `take(lane, first, bits)`, where bit `i` says that the entry `first + i` is in that lane's region. The calls
/// come in order of lane, then query, then entry.
template <class L, std::size_t kQueries, class Take>
FLES_INLINE void search(const SearchSpace& space, const std::array<Query<L>, kQueries>& queries, const Take& take) {
  unsigned lanes = 0;
  for (const Query<L>& query : queries) lanes |= query.lanes;
  if constexpr (L::kWidth > 1) {
    JointSearch<L> joint;
    bool close = true;
    for (const Query<L>& query : queries) close = close && (query.lanes == 0 || joint.add(space, query));
    if (close) return joint.report(take);
  }
  for_each_bit(lanes, [&](int lane) {
    for (const Query<L>& query : queries) {
      if (((query.lanes >> lane) & 1U) != 0) search_alone(space, query, lane, take);
    }
  });
}

template <class L, class Take>
FLES_INLINE void search(const SearchSpace& space, const typename L::Index& layers,
                        const Region<typename L::Real>& regions, unsigned lanes, const Take& take) {
  std::array<Query<L>, 1> queries;
  queries[0].aim(space.grid, layers, regions, lanes);
  search<L>(space, queries, take);
}

}  // namespace fles
