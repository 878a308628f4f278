#include "reco/sts/clusters.hpp"

#include <numeric>

namespace fles {

void ClusterFinder::join(int a, int b) {
  const auto root = [&](int signal) {
    while (labels_[signal] != signal) signal = labels_[signal] = labels_[labels_[signal]];
    return signal;
  };
  const int first = root(a);
  const int second = root(b);
  labels_[std::max(first, second)] = std::min(first, second);
}

template <class Add>
void ClusterFinder::label(const Add& add) {
  for (int signal = 0, clusters = 0; signal < std::ssize(labels_); ++signal) {
    labels_[signal] = labels_[signal] == signal ? clusters++ : labels_[labels_[signal]];
    add(signal, static_cast<std::size_t>(labels_[signal]));
  }
}

void ClusterFinder::find(const PlacedModule& module, int side, std::span<const Signal> signals,
                         std::vector<StripCluster>& clusters) {
  constexpr unsigned kLast = kStripsPerSide - 1;
  constexpr unsigned kNoStrip = kStripsPerSide;
  const bool wraps = module.slant[side] != 0;
  labels_.resize(signals.size());
  for (int i = 0; i < std::ssize(signals); ++i) {
    labels_[i] = i;
    const unsigned strip = signals[i].channel;
    const unsigned before = strip > 0 ? strip - 1 : wraps ? kLast : kNoStrip;
    const unsigned after = strip < kLast ? strip + 1 : wraps ? 0 : kNoStrip;
    for (const unsigned neighbour : {before, strip, after}) {
      const std::int64_t other = latest_[neighbour] - signals_so_far_;
      if (other >= 0 && signals[i].t - signals[other].t <= module.neighbour_ns) join(static_cast<int>(other), i);
    }
    latest_[strip] = signals_so_far_ + i;
  }
  signals_so_far_ += std::ssize(signals);

  clusters.clear();
  label([&](int i, std::size_t number) {
    const Signal& signal = signals[i];
    const float charge = static_cast<float>(signal.charge) + module.counts_offset;
    const auto strip = static_cast<int>(signal.channel);
    if (number == clusters.size()) return clusters.push_back({signal.t, 0, 0, 1, strip, 0, 0, charge, charge, charge});
    StripCluster& cluster = clusters[number];
    constexpr int kHalf = kStripsPerSide / 2;
    const int apart = wraps ? (strip - cluster.channel + 3 * kHalf) % kStripsPerSide - kHalf : strip - cluster.channel;
    cluster.duration = signal.t - cluster.t;
    // A hot cluster is not used, and its sums must not overflow.
    if (cluster.duration > module.longest_ns || cluster.digis > 4 * kStripsPerSide) {
      cluster.duration = module.longest_ns + 1;
      return;
    }
    cluster.delay_sum += cluster.duration;
    ++cluster.digis;
    cluster.charge += charge;
    cluster.low_charge = apart < cluster.low ? charge : cluster.low_charge;
    cluster.high_charge = apart > cluster.high ? charge : cluster.high_charge;
    cluster.low = std::min(cluster.low, apart);
    cluster.high = std::max(cluster.high, apart);
  });
}

void ClusterFinder::find(const PlacedModule& module, std::span<const Signal> signals,
                         std::vector<PixelCluster>& clusters) {
  const std::uint32_t columns = module.design.columns;
  const auto place_of = [&](const Signal& s) { return Vec2<std::uint32_t>{s.channel % columns, s.channel / columns}; };
  labels_.resize(signals.size());
  std::iota(labels_.begin(), labels_.end(), 0);
  int below = 0;  // The first signal that is not before the pixel diagonally below this one.
  for (int i = 1; i < std::ssize(signals); ++i) {
    const Signal& signal = signals[i];
    const auto join_if_touching = [&](int other) {
      const Vec2<std::uint32_t> a = place_of(signal);
      const Vec2<std::uint32_t> b = place_of(signals[other]);
      if (signals[other].t == signal.t && a.y - b.y <= 1 && a.x + 1 - b.x <= 2) join(other, i);
    };
    const auto distance = [&](int other) { return std::int64_t{signal.channel} - signals[other].channel; };
    while (signals[below].t < signal.t || distance(below) > std::int64_t{columns} + 1) ++below;
    join_if_touching(i - 1);
    // A repeated pixel has been joined to those already.
    if (signals[i - 1].t == signal.t && distance(i - 1) == 0) continue;
    for (int other = below; other < i && distance(other) + 1 >= columns; ++other) join_if_touching(other);
  }

  clusters.clear();
  label([&](int i, std::size_t number) {
    const Vec2<std::uint32_t> place = place_of(signals[i]);
    if (number == clusters.size()) clusters.push_back({signals[i].t, 0, {}, place, place});
    PixelCluster& cluster = clusters[number];
    ++cluster.pixels;
    cluster.sum = cluster.sum + Vec2<double>{static_cast<double>(place.x), static_cast<double>(place.y)};
    cluster.low.x = std::min(cluster.low.x, place.x);
    cluster.high = {std::max(cluster.high.x, place.x), place.y};
  });
}

}  // namespace fles
