#pragma once

#include "reco/data/hash.hpp"
#include "reco/detector/model.hpp"
#include "reco/exec/cluster_sharers.hpp"
#include "reco/math/search.hpp"
#include "reco/tracking/chain/checked_hits.hpp"
#include "reco/tracking/chain/hit_converter.hpp"
#include "reco/tracking/grid/grid.hpp"

// The first stage reads the user's columns as they are. A host that touched each hit could not keep a GPU busy.
namespace fles {

/// Where a window's hits come from. A row in a margin is loaded once for each window that sees it.
struct WindowSource {
  int first_loaded;  ///< A multiple of kMostLanes, so that no pack spans two windows.
  int rows;
  int first_row, own_begin, own_end;  ///< Of the HitColumns.
  std::int64_t origin_ns;

  [[nodiscard]] FLES_INLINE bool owns(int row) const { return row >= own_begin && row < own_end; }
};

/// For each loaded hit: checks it, makes its time relative to its window, and counts it in its slab.
struct LoadHits {
  static constexpr bool kInLanes = true;
  static constexpr int kMostRegisters = 56;
  Grid grid;
  DetectorView detector;
  HitColumns columns;
  ClusterSharers sharers;
  const WindowSource* sources;
  const StationLimits<float>* limits;
  HitConverter convert;
  LoadedHits loaded;
  int* slab_hits;    ///< Zeroed.
  int* hits_masked;  ///< Counts those among a window's own rows.
  int* faulty;       ///< Set to 1 by a hit that the setup cannot have made. It is left out, like a masked one.

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using Real = typename L::Real;
    using Index = typename L::Index;
    const int window = first_row_not(1, grid.windows, [&](int w) { return sources[w].first_loaded <= pack.first; }) - 1;
    const WindowSource source = sources[window];
    const int before = pack.first - source.first_loaded;
    const Pack rows{source.first_row + before, smaller(pack.count, source.rows - before)};
    if (rows.count <= 0) {
      L::store(loaded.place + pack.first, 0.0F);
      return L::store(loaded.slab + pack.first, Index{} + kNone);
    }

    if (sharers.clusters != nullptr) prefetch_columns<L>(rows.first, sharers.clusters);
    prefetch_columns<L>(pack.first, loaded.records, loaded.slab, loaded.place);
    // A GPU would wait a second time for what is read behind a store.
    const auto [front, back] = known_clusters<L>(rows, source);
    const Real deposit = load_pack<L>(columns.deposit, rows);
    const CheckedHits<L> given(columns, rows, limits, detector.station_count);
    if (given.accepted != first_lanes<L>(rows.count)) *faulty = 1;
    const unsigned lanes = detector.has_masks() ? unmasked<L>(given.accepted, rows, source) : given.accepted;

    const Measurement<Real> hit = measure(given, lanes, rows, source.origin_ns);
    const Index layer = given.station * grid.windows + window;
    const LayerBins<Real> bins = L::gather(&grid.layers->bins, layer, sizeof(Layer));
    const Index slab = L::gather(&grid.layers->first_slab, layer * static_cast<int>(sizeof(Layer) / sizeof(int))) +
                       L::to_index(bins.bin_at(hit.t));
    L::store(loaded.slab + pack.first, slab);
    L::store(loaded.place + pack.first, bins.place_of(detector.direction_to(hit.position, hit.z).y));
    for_each_lane<L>(kAllLanes<L> & ~lanes, [&](int lane) { loaded.slab[pack.first + lane] = kNone; });

    for_each_lane<L>(lanes, [&](int lane) { count_together(slab_hits + L::lane(slab, lane)); });

    const Real loss = StationModel::dedx_of<Real>(deposit, given.dedx_per_kev);
    store_lanes<L>(
        loaded.records + pack.first,
        LoadedHit<Real>{
            hit, {as_field<L>(front), as_field<L>(back), as_field<L>(layer), loss}, names_of(given, lanes, rows)});
  }

 private:
  template <class L>
  [[nodiscard]] FLES_INLINE ClusterName<typename L::Real> names_of(const CheckedHits<L>& given, unsigned lanes,
                                                                   Pack rows) const {
    const auto side = [&](Halves<typename L::Index> name) {
      for_each_lane<L>(L::sign_bits(name.high) & lanes, [&](int lane) {
        const std::uint64_t own = name_by_place(rows.first + lane);
        L::set_lane(name.low, lane, static_cast<int>(own));
        L::set_lane(name.high, lane, static_cast<int>(own >> 32U));
      });
      return name;
    };
    const auto front = side(given.front);
    const auto back = side(given.back);
    return {as_field<L>(front.low), as_field<L>(front.high), as_field<L>(back.low), as_field<L>(back.high)};
  }

  /// For a hit without a cluster. Repeated rows then compete, and make only one track. It is no given number.
  [[nodiscard]] FLES_INLINE std::uint64_t name_by_place(int row) const {
    const std::uint64_t place =
        mixed(mixed(columns.x[row], columns.y[row])) + mixed(columns.z[row], columns.time_fraction[row]);
    return (mixed(place) + static_cast<std::uint64_t>(columns.time_ns[row])) | std::uint64_t{1} << 63U;
  }

  /// See HitLabels::front.
  template <class L, class Index = typename L::Index>
  [[nodiscard]] FLES_INLINE Halves<Index> known_clusters(Pack rows, const WindowSource& source) const {
    if (sharers.clusters == nullptr) return {Index{} + kNone, Index{} + kNone};
    const auto as_loaded = [&](const Index& cluster) {
      const Index in_window = L::gather(sharers.row_of_cluster, cluster) - sharers.first_row - source.first_row;
      return (in_window + source.first_loaded) | (in_window | (source.rows - 1 - in_window)) >> 31;
    };
    const Halves<Index> known = load_pack<L>(sharers.clusters, rows);
    return {as_loaded(known.low), as_loaded(known.high)};
  }

  template <class L>
  [[nodiscard]] FLES_INLINE unsigned unmasked(unsigned lanes, Pack rows, const WindowSource& source) const {
    for_each_lane<L>(lanes, [&](int lane) {
      const int row = rows.first + lane;
      if (!detector.is_masked(columns.station[row], columns.x[row], columns.y[row])) return;
      if (source.owns(row)) atomic_add(hits_masked, 1);
      lanes &= ~(1U << lane);
    });
    return lanes;
  }

  template <class L>
  [[nodiscard]] FLES_INLINE Measurement<typename L::Real> measure(const CheckedHits<L>& given, unsigned lanes,
                                                                  Pack rows, std::int64_t origin_ns) const {
    if (detector.alignment.places == 0) {
      // A window is short, so the lower halves of the times give their difference.
      constexpr int kLow = (1 << 30) - 1;
      const auto ns = ((given.time_ns.low & kLow) - static_cast<int>(origin_ns & kLow)) & kLow;
      return convert.measurement(given, L::to_real(ns), given.time_fraction);
    }
    std::array<Measurement<float>, L::kWidth> aligned{};
    for_each_lane<L>(lanes, [&](int lane) {
      aligned[lane] = convert(detector.alignment.aligned(columns[rows.first + lane]), origin_ns);
    });
    return L::gather(aligned.data(), L::items({0, L::kWidth}));
  }
};

}  // namespace fles
