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

  /// For the `lanes` of these loaded hits.
  template <class L, class Index = typename L::Index>
  [[nodiscard]] FLES_INLINE Index enter(const Grid& grid, int side, const Index& loaded, const Index& layer,
                                        unsigned lanes) const {
    const auto names_of = [&](const Index& hits) -> Halves<Index> {
      const auto both = L::gather(&records->names, hits, sizeof *records);
      return {as_index<L>(side == 0 ? both.front_low : both.back_low),
              as_index<L>(side == 0 ? both.front_high : both.back_high)};
    };
    const Halves<Index> name = names_of(loaded);
    Index hash = wrapped_product<L>(name.low, 0x9E3779B1) ^ wrapped_product<L>(name.high, 0x85EBCA77);
    hash = wrapped_product<L>(hash ^ L::shifted_down(hash, 15), 0xC2B2AE3D);

    const Index first_hit = first_hit_of<L>(grid, layer);
    const Index size = (first_hit_of<L>(grid, layer + 1) - first_hit) * (kPlacesPerHit / 2);
    const Index begin = first_hit * kPlacesPerHit + size * side;
    const Index start = begin + L::to_index(L::to_real(L::shifted_down(hash, 8)) * (L::to_real(size - 1) * 0x1p-24F));
    const Index entry = (hash << 16 & kEntryMask & ~index_mask) | (loaded + 1);
    const auto probe_of = [&](int lane) {
      return Probe{L::lane(start, lane), L::lane(begin, lane), L::lane(begin + size, lane), L::lane(entry, lane)};
    };

    std::array<int, L::kWidth> found;
    L::store(found.data(), loaded);
    for_each_lane<L>(lanes, [&](int lane) {
      Probe probe = probe_of(lane);
      found[lane] = claim(probe);
    });
    const Halves<Index> other = names_of(L::load(found.data()));
    const Index difference = (other.low ^ name.low) | (other.high ^ name.high);
    for_each_lane<L>(L::sign_bits(L::minus_one_if(difference != 0)) & lanes, [&](int lane) {
      const auto name_at = [&](int hit) { return same_bytes<std::array<std::uint64_t, 2>>(records[hit].names)[side]; };
      const std::uint64_t own = name_at(L::lane(loaded, lane));
      for (Probe probe = probe_of(lane); name_at(found[lane] = claim(probe)) != own;) probe.advance();
    });
    return L::load(found.data());
  }

  /// For the pack of the grid's hits from `first` on. The parts of a layer are then in the cache when its turn comes.
  template <class L>
  FLES_INLINE void prefetch_next_layer(const Grid& grid, int first, int layer) const {
    constexpr int kPlacesPerLine = 16;
    const std::ptrdiff_t later = first + grid.first_hit_of(layer + 1) - grid.first_hit_of(layer);
    for (int place = 0; place < L::kWidth * kPlacesPerHit; place += kPlacesPerLine)
      prefetch(places + later * kPlacesPerHit + place);
  }

 private:
  struct Probe {
    int place, begin, end, entry;

    FLES_INLINE void advance() { place = place + 1 == end ? begin : place + 1; }
  };

  template <class L, class Index>
  [[nodiscard]] FLES_INLINE static Index first_hit_of(const Grid& grid, const Index& layer) {
    const Index slab = gather_alike<L>(&grid.layers->first_slab, layer, sizeof(Layer));
    return gather_alike<L>(grid.cell_begin, gather_alike<L>(grid.first_cell, slab));
  }

  /// Moves on to the first place that is free or has the same tag. Returns the hit that it holds then.
  [[nodiscard]] FLES_INLINE int claim(Probe& probe) const {
    for (;; probe.advance()) {
      const int held = atomic_claim(places + probe.place, probe.entry);
      if ((held ^ probe.entry) <= index_mask) [[likely]]
        return (held & index_mask) - 1;
    }
  }
};

}  // namespace fles
