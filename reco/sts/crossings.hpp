#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/sts/clusters.hpp"

namespace fles {

/// The name of a strip cluster, from its first digi. It comes again after 68 s.
[[nodiscard]] std::int64_t cluster_id(std::int64_t origin_ns, int module, int side, const StripCluster& cluster);

/// Makes the hits of one module, with no ids yet.
class HitMaker {
 public:
  /// Times of clusters count from `origin_ns`. Hits outside `wanted` are left out.
  void start(std::int64_t origin_ns, TimeRange wanted, TimeRange counted);

  /// A hit for each crossing of a front and a back cluster that agree in time.
  void cross(const PlacedModule& module, int number, std::span<const StripCluster> front,
             std::span<const StripCluster> back);
  /// Returns whether it is wanted.
  bool add(const PlacedModule& module, const PixelCluster& cluster);

  std::vector<Hit> hits;
  std::uint64_t dropped = 0;  ///< In `counted`.

 private:
  /// A strip cluster as a measurement of x + y * slant.
  struct Strip {
    const StripCluster* cluster;
    float place, variance, merged_variance;
    float delay, t_variance;
    std::int64_t id;
  };

  void measure(const PlacedModule& module, int number, int side, std::span<const StripCluster> clusters,
               std::vector<Strip>& strips) const;
  void cross(const PlacedModule& module, const Strip& front, const Strip& back, int& room);
  void add(const PlacedModule& module, const Vec2<float>& local, const Sym2<float>& covariance, Hit hit);

  std::int64_t origin_ns_ = 0;
  TimeRange wanted_{}, counted_{};
  std::vector<Strip> front_, back_;
};

}  // namespace fles
