#pragma once

#include <cstdint>

#include "reco/math/columns.hpp"
#include "reco/tracking/ca/gathering.hpp"

// The combinatorial Kalman filter sweeps over the stations, one step each. Every branch that lives through a step
// leaves a link in the link container, so a step's branches are one run of it, in the order of their seeds.
namespace fles {

/// A branch on the plane of the station that it comes to next.
template <class T>
struct alignas(kRecordAlignment<T>) BranchState {
  Filter<T> filter;
  Vec3<T> field;
  T t_origin;
  T qp_variance;  ///< The seed's. It adds to (q/p)^2 in scattering.
  T unused;
};

/// What all branches of a seed have in common.
struct alignas(16) SeedLabel {
  int window;
  int station;  ///< The first that it searches.
  int number;
  float qp_variance;
};

struct Seed {
  BranchState<float> state;
  SeedLabel label;
};

struct alignas(32) Link {
  int hit;     ///< kNone at a hole, and while a seed waits for its first station.
  int beside;  ///< A second hit, on an overlapping sensor, or kNone.
  int previous;
  int seed;
  float score;
  float density;
  float qp;
  std::uint8_t stations;  ///< With a hit so far.
  std::uint8_t holes, holes_in_a_row;
  bool is_tip;  ///< Whether the branch ends here.
};

/// The branches between two steps.
struct Branches {
  List list;              ///< Its items are the seeds.
  const int* first_link;  ///< Branch `i` ends in the link `*first_link + i`.
  BranchState<float>* states;
  Prediction<float>* predictions;

  /// `state` is in the pack's lanes.
  template <class L, class Real = typename L::Real>
  FLES_INLINE void store(Pack pack, const BranchState<Real>& state, float chi2_max) const {
    const Filter<Real>& f = state.filter;
    const Prediction<Real> prediction{f.best_position(),
                                      limited(f.best_slope()),
                                      f.z,
                                      f.full_position_covariance(),
                                      state.t_origin,
                                      f.best_t(),
                                      f.t_variance,
                                      chi2_max};
    if constexpr (L::kWidth == 1) {
      store_in_row(states + pack.first, state);
      store_in_row(predictions + pack.first, prediction);
    } else {
      store_records<L>(state, pack, states);
      store_records<L>(prediction, pack, predictions);
    }
  }
};

/// The bounds on what a hit earns, before its chi2 is taken off.
struct RewardRange {
  float least = -1e30F, most = 1e30F;
};

/// What the stages of one step see.
struct CkfStep {
  FinderContext context;
  CkfCuts cuts;
  Direction direction;
  RewardRange opening_reward;  ///< For a branch's first two hits, which only fix its line.
  int station;
  SeedLabel* seeds;
  Link* links;
  Branches branches;  ///< Those that come to the station.

  [[nodiscard]] FLES_INLINE int link_of(int branch) const { return *branches.first_link + branch; }
  [[nodiscard]] FLES_INLINE RewardRange reward_after(const Link& link) const {
    return link.stations < 2 ? opening_reward : RewardRange{};
  }
  template <class L>
  [[nodiscard]] FLES_INLINE typename L::Real density_of(const typename L::Index& branch) const {
    return L::gather(&links[*branches.first_link].density, branch * static_cast<int>(sizeof(Link) / sizeof(float)));
  }
  [[nodiscard]] FLES_INLINE int layer_of(const Link& link) const {
    return context.grid.layer_at(station, seeds[link.seed].window);
  }
  [[nodiscard]] FLES_INLINE bool expects_hit(int branch, const Link& link) const {
    return context.expects_hit(layer_of(link), branches.predictions[branch].position);
  }
  [[nodiscard]] FLES_INLINE bool has_started(const Link& link) const {
    return (station - seeds[link.seed].station) * static_cast<int>(direction) >= 0;
  }
  [[nodiscard]] FLES_INLINE bool is_last() const {
    return station == (direction == Direction::kOutward ? context.detector.station_count - 1 : 0);
  }
};

}  // namespace fles
