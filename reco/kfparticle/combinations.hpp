#pragma once

#include "reco/exec/stage.hpp"
#include "reco/kfparticle/path.hpp"
#include "reco/math/columns.hpp"
#include "reco/menu.hpp"

// The stages that go through all combinations of daughters, and list the few that are worth a fit.
namespace fles {

/// Daughters that roughly share a point.
struct DaughterSet {
  std::array<int, kMaxDaughters> members;  ///< Each is a row in its daughter's list.
  Approach<float> approach;
  Vec3<float> momentum;
  float energy;
};

/// For each of the first daughters, or each meeting so far: lists the next daughters that join it.
template <bool kFirstPair>
struct CombineDaughters {
  List list;
  VolumeView volume;
  const Path<float>* first_paths;
  const DaughterSet* so_far;  ///< Null for the first pair.
  int daughter;               ///< The number of the next.
  ColumnsView<Path> next_paths;
  bool collinear;
  float most_chi2;
  float least_mass2, most_mass2;
  DaughterSet* out;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& meetings) const {
    for (int item = pack.first; item < pack.first + pack.count; ++item) {
      const DaughterSet before = kFirstPair ? DaughterSet{{item}, {}, {}, first_paths[item].energy} : so_far[item];
      const auto first = converted<typename L::Real>(first_paths[before.members[0]]);
      for (int row = 0; row < next_paths.size; row += L::kWidth) meet<L>(before, first, row, meetings);
    }
  }

 private:
  template <class T>
  [[nodiscard]] FLES_INLINE Approach<T> approach_of(const DaughterSet& before, const Path<T>& first,
                                                    const Path<T>& next) const {
    if (kFirstPair) return collinear ? touching_approach(volume, first, next) : closest_approach(volume, first, next);
    // A later daughter is held against the first alone, at the place where the others met that.
    return approach_from<T>(converted<T>(before.approach), first, next, first.line - next.line, -volume.station_reach,
                            next.end);
  }

  template <class L, class Out, class T = typename L::Real>
  FLES_INLINE void meet(const DaughterSet& before, const Path<T>& first, int row, Out& meetings) const {
    const Path<T> next = next_paths.template load<L>(row);
    const Approach<T> approach = approach_of(before, first, next);
    const auto near = approach.chi2 < most_chi2;
    if (!any(near)) return;
    const Vec3<T> p =
        (kFirstPair ? first.momentum_at(approach.s) : converted<T>(before.momentum)) + next.momentum_at(approach.s);
    const T energy = next.energy + before.energy;
    const T mass2 = (energy - p.z) * (energy + p.z) - p.x * p.x - p.y * p.y;
    const unsigned lanes = L::bits(near && mass2 > least_mass2 && mass2 < most_mass2);
    for_each_bit(lanes & first_lanes<L>(next_paths.size - row), [&](int lane) {
      meetings.add(1, [&](int entry) {
        out[entry] = {before.members, L::lane(approach, lane), L::lane(p, lane), L::lane(energy, lane)};
        out[entry].members[daughter] = row + lane;
      });
    });
  }
};

}  // namespace fles
