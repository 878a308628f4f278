#pragma once

#include "reco/tracking/ca/candidates.hpp"
#include "reco/tracking/ca/deflection.hpp"
#include "reco/tracking/ca/odds.hpp"
#include "reco/tracking/ckf/links.hpp"

// The two ways to start a sweep. Each makes the list of seeds, which is also the list of the first branches.
namespace fles {

FLES_INLINE void plant(const CkfStep& step, int entry, const Seed& seed, float score, float density) {
  step.seeds[entry] = seed.label;
  step.links[entry] = {kNone, kNone, kNone, entry, score, density, seed.state.filter.qp, 0, 0, 0, false};
  step.branches.store<OneLane<float>>({entry, 1}, seed.state, step.cuts.chi2_max);
  step.branches.list.offsets[entry] = entry;
}

/// For each seed that the user gave.
struct TakeSeeds {
  List list;
  CkfStep step;
  const Seed* seeds;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) {
      out.add(1, [&](int entry) { plant(step, entry, seeds[i], 0, step.context.cuts.assumed_density); });
    }
  }
};

/// For each chain of the automaton: a seed at its outer end, from the two hits there and the chain's momentum.
struct SeedFromChains {
  List list;
  CkfStep step;
  Candidates chains;

  template <class L, class Out>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack, Out& out) const {
    for (int i = pack.first; i < pack.first + pack.count; ++i) out.add(1, [&](int entry) { start(entry, i); });
  }

 private:
  FLES_INLINE void start(int entry, int chain) const {
    const FinderContext& context = step.context;
    const Grid& grid = context.grid;
    const Estimate<float>& estimate = chains.entries[chain].estimate;
    const int station = chains.next_station(chain, context.detector.station_count - 1, -1);
    const int outer = chains.hits.at(chain, station);
    const int inner = chains.hits.at(chain, chains.next_station(chain, station - 1, -1));
    const Measurement<float>& a = grid.hits[inner];
    const Measurement<float>& b = grid.hits[outer];
    const Surroundings<float> around = grid.around(outer);

    const float qp = clamped(estimate.qp, -kMaxQp, kMaxQp);
    const float dz = b.z - a.z;
    const Vec2<float> chord = limited((b.position - a.position) * (1 / dz));
    const Vec3<float> field = context.detector.has_smooth_field()
                                  ? (grid.around(inner).field + around.field) * 0.5F
                                  : context.field_between<OneLane<float>>(outer, b.position, inner);
    const Vec2<float> half_bend = bend(chord, field) * (0.5F * dz);
    const Vec2<float> slope = limited(chord + half_bend * qp);
    // The slope is the one that leads to the inner hit, so no scattering blurs it: only the rough formula does.
    constexpr float kRoughness = 0.05F;
    const float blur = square(kRoughness * qp) * dot(half_bend, half_bend);
    const float z = context.detector.stations[station].z();

    // The sweep meets these hits again, so the seed must claim little of them.
    const float widen = square(step.cuts.seed_widening);
    const Filter<float> filter{
        .z = z,
        .position = b.position + slope * (z - b.z),
        .slope = slope,
        .qp = qp,
        .t = 0,
        .qp_shift = 0,
        .qp_weight = 1 / (widen * estimate.qp_variance),
        .position_per_qp = {0, 0},
        .slope_per_qp = half_bend,
        .t_per_qp = 0,
        .position_covariance = b.covariance * widen,
        .slope_per_position = {0, 0, 0, 0},
        .slope_covariance = (a.covariance + b.covariance) * (widen / square(dz)) + Sym2<float>{blur, 0, blur},
        .t_variance = b.t_variance * widen,
        .chi2 = 0};
    const float density = latest_density(context.cuts.assumed_density, context.density[inner]);
    plant(step, entry,
          {{filter, around.field, b.t, estimate.qp_variance, 0},
           {chains.entries[chain].window, station, chain, estimate.qp_variance}},
          opening_score(context.cuts, density, qp), density);
  }
};

}  // namespace fles
