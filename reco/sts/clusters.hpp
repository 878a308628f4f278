#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/column.hpp"
#include "reco/detector/sensors.hpp"

namespace fles {

/// A digi of one sensor side.
struct Signal {
  int t;                  ///< From the start of the chunk.
  std::uint32_t channel;  ///< Strips count from 0 on either side.
  std::uint32_t row;      ///< Among the chunk's digis.
  std::uint16_t charge;
};

struct StripCluster {
  int t;  ///< Of its first digi.
  int duration;
  int delay_sum;                        ///< Of its digis behind the first.
  int digis;                            ///< Zero if an earlier cluster has absorbed it.
  int channel;                          ///< Of its first digi.
  int low, high;                        ///< Its strips, counted from that.
  int low_counts, high_counts, counts;  ///< The charges on those two, and on all.

  [[nodiscard]] int strips() const { return high - low + 1; }
};

struct PixelCluster {
  int t;
  int pixels;
  Vec2<double> sum;  ///< Of their columns and rows.
  Vec2<std::uint32_t> low, high;
};

/// Joins signals that touch in space and time. They must be in order of time and channel. Clusters come in the order of
/// their first signals.
class ClusterFinder {
 public:
  void find(const PlacedModule& module, int side, std::span<const Signal> signals, Column<StripCluster>& clusters);
  void find(const PlacedModule& module, std::span<const Signal> signals, std::vector<PixelCluster>& clusters);

  /// After a call for strips, the cluster that a signal is in.
  [[nodiscard]] int strip_cluster_of(std::size_t signal) { return root_of(of_signal_[signal]); }
  [[nodiscard]] int pixel_cluster_of(std::size_t signal) const { return of_signal_[signal]; }

 private:
  int root_of(int node) {
    while (labels_[node] != node) node = labels_[node] = labels_[labels_[node]];
    return node;
  }

  /// A forest of strip clusters, or of pixels: for each an earlier one that it has joined, or itself.
  Column<int> labels_;
  Column<int> of_signal_;

  struct Latest {
    int cluster;  ///< Clusters count on from call to call, which saves clearing.
    int t;
  };
  /// For each strip, with one more at either end that mirrors the other end if strips wrap.
  std::array<Latest, kStripsPerSide + 2> latest_{};
  int clusters_so_far_ = 1;
};

}  // namespace fles
