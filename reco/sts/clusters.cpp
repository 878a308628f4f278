#include "reco/sts/clusters.hpp"

#include <limits>
#include <numeric>

namespace fles {

namespace {

struct StripRow {
  int period;  ///< Strips this far apart are one.
  int longest_ns;

  /// `other` started no earlier.
  FLES_INLINE void absorb(StripCluster& cluster, const StripCluster& other) const {
    constexpr int kMostDigis = 4 * kStripsPerSide;
    const int lag = other.t - cluster.t;
    cluster.duration = std::max(cluster.duration, lag + other.duration);
    if (cluster.digis + other.digis > kMostDigis) cluster.duration = longest_ns + 1;
    if (cluster.duration > longest_ns) return;
    const int apart = ((other.channel - cluster.channel + period / 2) & (period - 1)) - period / 2;
    cluster.delay_sum += other.delay_sum + other.digis * lag;
    cluster.digis += other.digis;
    cluster.counts += other.counts;
    cluster.low_counts += (other.low_counts - cluster.low_counts) & -static_cast<int>(apart + other.low < cluster.low);
    cluster.high_counts +=
        (other.high_counts - cluster.high_counts) & -static_cast<int>(apart + other.high > cluster.high);
    cluster.low = std::min(cluster.low, apart + other.low);
    cluster.high = std::max(cluster.high, apart + other.high);
  }
};

}  // namespace

void ClusterFinder::find(const PlacedModule& module, int side, std::span<const Signal> signals,
                         Column<StripCluster>& clusters) {
  if (clusters_so_far_ > std::numeric_limits<int>::max() - std::ssize(signals)) {
    latest_.fill({});
    clusters_so_far_ = 1;
  }
  const int first = clusters_so_far_;
  const bool wraps = module.slant[side] != 0;
  const StripRow row{wraps ? kStripsPerSide : 2 * kStripsPerSide, module.longest_ns};
  clusters.resize(signals.size());
  labels_.resize(signals.size());
  of_signal_.resize(signals.size());
  int count = 0;
  for (std::size_t i = 0; i < signals.size(); ++i) {
    const Signal& signal = signals[i];
    const auto strip = static_cast<int>(signal.channel);
    const StripCluster alone{signal.t, 0, 0, 1, strip, 0, 0, signal.charge, signal.charge, signal.charge};
    Latest* const own = &latest_[strip + 1];
    const auto is_recent = [&](const Latest& l) {
      return ((l.cluster - first) | (module.neighbour_ns - (signal.t - l.t))) >= 0;
    };
    unsigned recent = 0;
    for (int k = 0; k < 3; ++k) recent |= static_cast<unsigned>(is_recent(own[k - 1])) << k;

    int number = count;
    if (recent == 0) {
      labels_[count] = count;
      clusters[count++] = alone;
    } else {
      number = root_of(own[lowest_bit(recent) - 1].cluster - first);
      row.absorb(clusters[number], alone);
      for_each_bit(recent & (recent - 1), [&](int k) {
        const int other = root_of(own[k - 1].cluster - first);
        if (other == number) return;
        const int later = std::max(other, number);
        labels_[later] = number = std::min(other, number);
        row.absorb(clusters[number], clusters[later]);
        clusters[later].digis = 0;
      });
    }
    of_signal_[i] = number;
    *own = {first + number, signal.t};
    if ((signal.channel + 1) % kStripsPerSide < 2 && wraps) (strip == 0 ? latest_.back() : latest_.front()) = *own;
  }
  clusters_so_far_ += count;
  clusters.resize(count);
}

void ClusterFinder::find(const PlacedModule& module, std::span<const Signal> signals,
                         std::vector<PixelCluster>& clusters) {
  const std::uint32_t columns = module.design.columns;
  const auto place_of = [&](const Signal& s) { return Vec2<std::uint32_t>{s.channel % columns, s.channel / columns}; };
  labels_.resize(signals.size());
  of_signal_.resize(signals.size());
  std::iota(labels_.begin(), labels_.end(), 0);
  int below = 0;  // The first signal that is not before the pixel diagonally below this one.
  for (int i = 1; i < std::ssize(signals); ++i) {
    const Signal& signal = signals[i];
    const auto join_if_touching = [&](int other) {
      const Vec2<std::uint32_t> a = place_of(signal);
      const Vec2<std::uint32_t> b = place_of(signals[other]);
      if (signals[other].t == signal.t && a.y - b.y <= 1 && a.x + 1 - b.x <= 2) {
        const int mine = root_of(i);
        const int theirs = root_of(other);
        labels_[std::max(mine, theirs)] = std::min(mine, theirs);
      }
    };
    const auto distance = [&](int other) { return std::int64_t{signal.channel} - signals[other].channel; };
    while (signals[below].t < signal.t || distance(below) > std::int64_t{columns} + 1) ++below;
    join_if_touching(i - 1);
    // A repeated pixel has been joined to those already.
    if (signals[i - 1].t == signal.t && distance(i - 1) == 0) continue;
    for (int other = below; other < i && distance(other) + 1 >= columns; ++other) join_if_touching(other);
  }

  clusters.clear();
  for (int i = 0; i < std::ssize(signals); ++i) {
    of_signal_[i] = labels_[i] == i ? static_cast<int>(clusters.size()) : of_signal_[labels_[i]];
    const auto number = static_cast<std::size_t>(of_signal_[i]);
    const Vec2<std::uint32_t> place = place_of(signals[i]);
    if (number == clusters.size()) clusters.push_back({signals[i].t, 0, {}, place, place});
    PixelCluster& cluster = clusters[number];
    ++cluster.pixels;
    cluster.sum = cluster.sum + Vec2<double>{static_cast<double>(place.x), static_cast<double>(place.y)};
    cluster.low.x = std::min(cluster.low.x, place.x);
    cluster.high = {std::max(cluster.high.x, place.x), place.y};
  }
}

}  // namespace fles
