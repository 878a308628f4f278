#pragma once

#include "reco/kfparticle/path.hpp"
#include "reco/math/columns.hpp"

namespace fles {

/// A particle where it crosses the target's plane.
template <class T>
struct alignas(kRecordAlignment<T>) Crossing {
  Vec2<T> position, slope;
  Sym2<T> covariance;
  Mat2<T> slope_with_position;
  T path;  ///< From there to where its parameters were given.
};

/// By track, in an executor's memory.
struct TracksAtTarget {
  const Track* tracks;
  const TrackParameters<float>* parameters;  ///< At the first hit.
  const Path<float>* paths;
  const Crossing<float>* crossings;
  int count;
};

/// For each track.
struct ParametriseTracks {
  VolumeView volume;
  const Track* tracks;
  FitSettings fit;
  TrackParameters<float>* parameters;

  FLES_INLINE void operator()(int i) const { parameters[i] = parameters_of<float>(volume, tracks[i], fit); }
};

/// For each track or mother: propagates it back to the target.
struct ExtrapolateToTarget {
  static constexpr bool kInLanes = true;
  VolumeView volume;
  const TrackParameters<float>* tracks;
  Path<float>* paths;
  Crossing<float>* crossings;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/, Pack pack) const {
    using T = typename L::Real;
    // Rounding must not make the covariance singular where one error, such as that of q/p, dwarfs the others.
    constexpr float kRounding = 1.0001F;
    const T z = volume.detector.vertex_z;
    const TrackParameters<T> parameters = L::gather(tracks, L::items(pack));
    const Transfer<T> way = transfer<L>(volume, parameters, z);
    const TrackParameters<T> there = moved(volume, parameters, way, z);
    const Symmetric<T, 6>& c = there.covariance;
    store_records<L>(path_of<L>(volume, parameters, there), pack, paths);
    store_records<L>(Crossing<T>{there.position,
                                 limited(there.slope),
                                 {c(kX, kX) * kRounding, c(kX, kY), c(kY, kY) * kRounding},
                                 {c(kTx, kX), c(kTx, kY), c(kTy, kX), c(kTy, kY)},
                                 0.0F - way.path},
                     pack, crossings);
  }
};

}  // namespace fles
