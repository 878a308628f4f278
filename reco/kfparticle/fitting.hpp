#pragma once

#include "reco/kfparticle/constraints.hpp"
#include "reco/kfparticle/vertex_fit.hpp"
#include "reco/math/columns.hpp"
#include "reco/menu.hpp"

// The stages of KF Particle, with a candidate in each lane.
namespace fles {

/// For each combination of daughters.
struct FitMothers {
  static constexpr bool kInLanes = true;
  VolumeView volume;
  const TrackParameters<float>* daughters;  ///< `count` for each combination.
  int count;
  bool collinear;
  const float* start_z;
  Mother<float>* out;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    const auto items = L::items(pack);
    const auto daughter = [&](int i) { return L::gather(daughters, items * count + i); };
    std::array<Leg<typename L::Real>, kMaxDaughters> legs;
    store_records<L>(VertexFit<L>::run(volume, count, daughter, L::gather(start_z, items), collinear, legs.data()),
                     pack, out);
  }
};

/// For each body.
struct ConstrainMasses {
  static constexpr bool kInLanes = true;
  const ParticleState<float>* bodies;
  float mass;
  ParticleState<float>* out;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    store_records<L>(with_mass<typename L::Real>(L::gather(bodies, L::items(pack)), mass), pack, out);
  }
};

/// For each body.
struct ConstrainProductions {
  static constexpr bool kInLanes = true;
  VolumeView volume;
  const ParticleState<float>* bodies;
  std::ptrdiff_t stride;  ///< From one body to the next, in bytes.
  const Point<float>* origins;
  const int* origin_of;
  Produced<float>* out;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    const auto items = L::items(pack);
    store_records<L>(
        produced_at<L>(volume, L::gather(bodies, items, stride), L::gather(origins, L::gather(origin_of, items))), pack,
        out);
  }
};

}  // namespace fles
