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
  const TrackParameters<float>* daughters;
  int stride;  ///< From one combination's daughters to the next one's.
  const Topology* topologies;
  const float* start_z;
  Mother<float>* out;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    // All lanes of a fit have one topology.
    for (int first = pack.first, end = first; first < pack.first + pack.count; first = end) {
      const Topology topology = topologies[first];
      const auto is_alike = [&](const Topology& other) {
        return other.daughters == topology.daughters && other.collinear == topology.collinear &&
               other.missing_mass == topology.missing_mass;
      };
      ++end;
      while (end < pack.first + pack.count && is_alike(topologies[end])) ++end;
      fit<L>({first, end - first}, topology);
    }
  }

 private:
  template <class L>
  FLES_INLINE void fit(Pack pack, Topology topology) const {
    const auto items = L::items(pack);
    const auto daughter = [&](int i) { return L::gather(daughters, items * stride + i); };
    std::array<DaughterOnPlane<typename L::Real>, kMaxDaughters> on_plane;
    store_records<L>(VertexFit<L>::run(volume, topology, daughter, L::gather(start_z, items), on_plane.data()), pack,
                     out);
  }
};

/// For each particle.
struct ConstrainMasses {
  static constexpr bool kInLanes = true;
  const ParticleState<float>* particles;
  const float* masses;
  ParticleState<float>* out;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    const auto items = L::items(pack);
    store_records<L>(with_mass<typename L::Real>(L::gather(particles, items), L::gather(masses, items)), pack, out);
  }
};

/// For each particle.
struct ConstrainProductions {
  static constexpr bool kInLanes = true;
  VolumeView volume;
  const ParticleState<float>* particles;
  std::ptrdiff_t stride;  ///< From one particle to the next, in bytes.
  const Point<float>* origins;
  const int* origin_of;
  Produced<float>* out;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    const auto items = L::items(pack);
    store_records<L>(
        produced_at<L>(volume, L::gather(particles, items, stride), L::gather(origins, L::gather(origin_of, items))),
        pack, out);
  }
};

}  // namespace fles
