#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "reco/sts/sensors.hpp"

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
  int delay_sum;  ///< Of its digis behind the first.
  int digis;
  int channel;    ///< Of its first digi.
  int low, high;  ///< Its strips, counted from that.
  float low_charge, high_charge, charge;

  [[nodiscard]] int strips() const { return high - low + 1; }
  [[nodiscard]] float mean_delay() const { return static_cast<float>(delay_sum) / static_cast<float>(digis); }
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
  void find(const PlacedModule& module, int side, std::span<const Signal> signals, std::vector<StripCluster>& clusters);
  void find(const PlacedModule& module, std::span<const Signal> signals, std::vector<PixelCluster>& clusters);

  /// For each signal of the last call.
  [[nodiscard]] std::span<const int> cluster_of_signal() const { return labels_; }

 private:
  void join(int a, int b);
  /// Turns the trees into clusters' numbers, and calls `add(signal, number)` for each signal in order.
  template <class Add>
  void label(const Add& add);

  /// While signals are joined, an earlier one of the same cluster, or the signal itself.
  std::vector<int> labels_;
  /// Each strip's latest signal. Signals count on from call to call, which saves clearing this.
  std::array<std::int64_t, kStripsPerSide + 1> latest_{};
  std::int64_t signals_so_far_ = 1;
};

}  // namespace fles
