#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/sts/clusters.hpp"

namespace fles {

/// The name of a strip cluster, from its first digi. It comes again after 68 s.
[[nodiscard]] std::int64_t cluster_id(std::int64_t origin_ns, int module, int side, const StripCluster& cluster);

/// A hit that has no id yet, and whose roots are still to be taken.
struct RawHit {
  std::uint32_t t;  ///< From the start of the wanted time.
  float time_fraction, t_variance;
  Vec3<float> position;
  Sym2<float> covariance;
  std::uint8_t station;
  std::int64_t front, back;
};

/// Makes the hits of one module after the other.
class HitMaker {
 public:
  /// Times of clusters count from `origin_ns`. Hits outside `wanted` are left out.
  void start(std::int64_t origin_ns, TimeRange wanted, TimeRange counted);

  /// A hit for each crossing of a front and a back cluster that agree in time.
  void cross(const PlacedModule& module, int number, std::span<const StripCluster> front,
             std::span<const StripCluster> back);
  /// Returns whether it is wanted.
  bool add(const PlacedModule& module, const PixelCluster& cluster);

  std::vector<RawHit> hits;
  std::uint64_t dropped = 0;  ///< In `counted`.

 private:
  /// A strip cluster as a measurement of x + y * slant.
  struct Strip {
    int t;  ///< Of its first digi.
    float delay, t_variance;
    float place, variance, merged_variance;
    float charge;
    std::int64_t id;
  };

  void measure(const PlacedModule& module, int number, int side, std::span<const StripCluster> clusters,
               Column<Strip>& strips) const;
  FLES_INLINE void cross(const PlacedModule& module, const Strip& front, const Strip& back, int& room);
  FLES_INLINE void add(const PlacedModule& module, const Vec2<float>& local, const Sym2<float>& covariance, Time time,
                       float t_variance, std::array<std::int64_t, 2> clusters);

  std::int64_t origin_ns_ = 0;
  TimeRange wanted_{}, counted_{};
  Column<Strip> front_, back_;
  Column<const Strip*> partners_;
};

}  // namespace fles
