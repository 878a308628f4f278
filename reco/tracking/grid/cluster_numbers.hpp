#pragma once

#include "reco/tracking/grid/grid.hpp"

namespace fles {

/// A hash table that finds one loaded hit to stand for each cluster. Which that is depends on which thread came first,
/// so only the equality of two answers may be used. Each side of each layer has a part of its own, which stays in the
/// cache.
struct ClusterTable {
  static constexpr int kPlacesPerHit = 4;
  static constexpr int kEntryMask = (1 << 24) - 1;

  const LoadedHit<float>* records;
  /// Zeroed. Each gets 1 + the index of a loaded hit. The bits above that hold a tag, by which most other clusters are
  /// passed over without reading their names.
  int* places;
  int index_mask;

  template <class Index>
  [[nodiscard]] FLES_INLINE Index hit_in(const Index& entry) const {
    return (entry & index_mask) - 1;
  }
};

/// Numbers the cluster on one side of a loaded hit in each lane. Its functions are steps, in their order.
template <class L, int kSide>
class ClusterLookup {
 public:
  using Index = typename L::Index;

  /// `known` is as HitLabels::front.
  FLES_INLINE void aim(const ClusterTable& table, const Grid& grid, const Index& known, const Index& loaded,
                       const Index& layer) {
    found_ = known;
    lanes_ = L::sign_bits(known);
    if (lanes_ == 0) return;
    name_ = names_of(table, loaded);
    Index hash = wrapped_product<L>(name_.low, 0x9E3779B1) ^ wrapped_product<L>(name_.high, 0x85EBCA77);
    hash = wrapped_product<L>(hash ^ L::shifted_down(hash, 15), 0xC2B2AE3D);

    const Index first_hit = first_hit_of(grid, layer);
    const Index size = (first_hit_of(grid, layer + 1) - first_hit) * (ClusterTable::kPlacesPerHit / 2);
    begin_ = first_hit * ClusterTable::kPlacesPerHit + size * kSide;
    end_ = begin_ + size;
    place_ = begin_ + L::to_index(L::to_real(L::shifted_down(hash, 8)) * (L::to_real(size - 1) * 0x1p-24F));
    held_ = entry_ = (hash << 16 & ClusterTable::kEntryMask & ~table.index_mask) | (loaded + 1);
    prefetch_rows<L>(place_, table.places);
  }

  /// Most get their first place, so no branch waits for this.
  FLES_INLINE void claim(const ClusterTable& table) {
    for_each_lane<L>(lanes_, [&](int lane) {
      L::set_lane(held_, lane, atomic_claim(table.places + L::lane(place_, lane), L::lane(entry_, lane)));
    });
  }

  FLES_INLINE void pass_other_tags(const ClusterTable& table) {
    if (lanes_ == 0) return;
    for_each_lane<L>(L::sign_bits(table.index_mask - (held_ ^ entry_)),
                     [&](int lane) { L::set_lane(held_, lane, claim_next(table, lane)); });
  }

  [[nodiscard]] FLES_INLINE Index number(const ClusterTable& table) {
    if (lanes_ != 0) {
      const Index holder = table.hit_in(held_);
      found_ = found_ < 0 ? holder : found_;
      const Halves<Index> other = names_of(table, holder);
      const Index difference = (other.low ^ name_.low) | (other.high ^ name_.high);
      for_each_lane<L>(L::sign_bits(L::minus_one_if(difference != 0)),
                       [&](int lane) { pass_other_names(table, lane); });
    }
    return 2 * found_ + kSide;
  }

 private:
  [[nodiscard]] FLES_INLINE static Halves<Index> names_of(const ClusterTable& table, const Index& hits) {
    const auto both = L::gather(&table.records->names, hits, sizeof *table.records);
    return {as_index<L>(kSide == 0 ? both.front_low : both.back_low),
            as_index<L>(kSide == 0 ? both.front_high : both.back_high)};
  }

  [[nodiscard]] FLES_INLINE static Index first_hit_of(const Grid& grid, const Index& layer) {
    const Index slab = gather_alike<L>(&grid.layers->first_slab, layer, sizeof(Layer));
    return gather_alike<L>(grid.cell_begin, gather_alike<L>(grid.first_cell, slab));
  }

  /// Moves a lane on to the next place that is free or has its tag. Returns what that holds then.
  [[nodiscard]] FLES_INLINE int claim_next(const ClusterTable& table, int lane) {
    const int entry = L::lane(entry_, lane);
    for (int place = L::lane(place_, lane);;) {
      place = place + 1 == L::lane(end_, lane) ? L::lane(begin_, lane) : place + 1;
      const int held = atomic_claim(table.places + place, entry);
      if ((held ^ entry) > table.index_mask) continue;
      L::set_lane(place_, lane, place);
      return held;
    }
  }

  FLES_INLINE void pass_other_names(const ClusterTable& table, int lane) {
    const auto name_at = [&](int hit) {
      return same_bytes<std::array<std::uint64_t, 2>>(table.records[hit].names)[kSide];
    };
    const std::uint64_t own = name_at(table.hit_in(L::lane(entry_, lane)));
    int hit = table.hit_in(claim_next(table, lane));
    while (name_at(hit) != own) hit = table.hit_in(claim_next(table, lane));
    L::set_lane(found_, lane, hit);
  }

  unsigned lanes_ = 0;  ///< Those that are not known.
  Index found_{};
  Halves<Index> name_{};
  Index begin_{}, end_{};  ///< Of its part of the table.
  Index place_{}, entry_{}, held_{};
};

}  // namespace fles
