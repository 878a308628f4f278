#include "reco/sts/chunk.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace fles {

void ChunkFinder::run(const Digis& digis, TimeRange counted, bool with_members, Chunk& chunk) {
  origin_ns_ = digis.time_ns[chunk.begin];
  counted_ = {std::max(counted.begin_ns, chunk.wanted.begin_ns), std::min(counted.end_ns, chunk.wanted.end_ns)};
  with_members_ = with_members;
  chunk.counts = {};
  pixel_members_.clear();
  strip_members_.clear();
  sort_digis(digis, chunk);
  // The chunk lends its memory.
  chunk.hits.swap(maker_.hits);
  maker_.hits.reserve(std::bit_ceil(signals_.size()));
  maker_.start(origin_ns_, chunk.wanted, counted_);
  for (int module = 0; module < std::ssize(sensors_.modules()); ++module) {
    if (side_ends_[2 * module + 2] == side_ends_[2 * module]) continue;
    sensors_.modules()[module].is_pixels() ? find_on_pixels(module) : find_on_strips(module, chunk);
  }
  chunk.counts.hits_dropped = maker_.dropped;
  sort_hits(chunk);

  chunk.members.clear();
  for (const auto& [row, id] : strip_members_) chunk.members.emplace_back(chunk.begin + row, id);
  if (!pixel_members_.empty()) {
    std::vector<std::int64_t> ids(maker_.hits.size(), kNoCluster);
    for (const auto& [id, hit] : chunk.order) ids[hit] = static_cast<std::int64_t>(id);
    for (const auto& [row, hit] : pixel_members_) chunk.members.emplace_back(chunk.begin + row, ids[hit]);
  }
  chunk.hits.swap(maker_.hits);
}

/// Afterwards, side `s` has the signals from `side_ends_[s]` to `side_ends_[s + 1]`.
void ChunkFinder::sort_digis(const Digis& digis, Chunk& chunk) {
  const std::size_t count = chunk.end - chunk.begin;
  side_of_digi_.resize(count);
  side_ends_.assign(2 * sensors_.modules().size() + 2, 0);
  const std::span times(digis.time_ns.data() + chunk.begin, count);
  const std::span addresses(digis.address.data() + chunk.begin, count);
  const std::span channels(digis.channel.data() + chunk.begin, count);
  const std::span charges(digis.charge.data() + chunk.begin, count);
  chunk.counts.digis = std::max<std::ptrdiff_t>(
      std::ranges::lower_bound(times, counted_.end_ns) - std::ranges::lower_bound(times, counted_.begin_ns), 0);
  for (std::size_t i = 0; i < count; ++i) {
    const Sensors::Entry& entry = sensors_.find(addresses[i]);
    const bool unknown = channels[i] >= entry.channels || charges[i] == 0;
    if (unknown ||
        (entry.has_masks && std::ranges::binary_search(sensors_.modules()[entry.module].masked, channels[i]))) {
      side_of_digi_[i] = kNone;
      (unknown ? chunk.counts.unknown : chunk.counts.masked) += counted_.contains(times[i]) ? 1 : 0;
    } else {
      const int side = 2 * entry.module + (entry.is_pixels ? 0 : static_cast<int>(channels[i] / kStripsPerSide));
      side_of_digi_[i] = side;
      ++side_ends_[side + 2];
    }
  }
  std::partial_sum(side_ends_.begin(), side_ends_.end(), side_ends_.begin());
  signals_.resize(side_ends_.back());
  for (std::size_t i = 0; i < count; ++i) {
    const int side = side_of_digi_[i];
    if (side == kNone) continue;
    signals_[side_ends_[side + 1]++] = {static_cast<int>(times[i] - times[0]),
                                        channels[i] - (side & 1) * kStripsPerSide, static_cast<std::uint32_t>(i),
                                        charges[i]};
  }
}

std::span<const Signal> ChunkFinder::signals_of(int module, int side) {
  const std::span signals(signals_.data() + side_ends_[2 * module + side],
                          signals_.data() + side_ends_[2 * module + side + 1]);
  // Digis of one nanosecond may come in any order, which must not change the hits.
  const auto place = [](const Signal& signal) { return static_cast<std::uint64_t>(signal.t) << 32U | signal.channel; };
  if (std::ranges::adjacent_find(signals, std::greater_equal(), place) != signals.end()) {
    std::ranges::sort(signals, {}, [&](const Signal& signal) { return std::pair(place(signal), signal.charge); });
  }
  return signals;
}

void ChunkFinder::find_on_strips(int module, Chunk& chunk) {
  const PlacedModule& placed = sensors_.modules()[module];
  for (const int side : {0, 1}) {
    const std::span<const Signal> signals = signals_of(module, side);
    Column<StripCluster>& clusters = strip_clusters_[side];
    cluster_finder_.find(placed, side, signals, clusters);
    const auto is_hot = [&](const StripCluster& cluster) { return cluster.duration > placed.longest_ns; };
    if (!with_members_ && std::ranges::none_of(clusters, is_hot)) continue;
    for (std::size_t i = 0; i < signals.size(); ++i) {
      const StripCluster& cluster = clusters[cluster_finder_.strip_cluster_of(i)];
      const std::int64_t ns = origin_ns_ + signals[i].t;
      if (is_hot(cluster)) {
        chunk.counts.hot += counted_.contains(ns) ? 1 : 0;
      } else if (with_members_ && is_whole(placed, cluster, chunk.wanted)) {
        strip_members_.emplace_back(signals[i].row, cluster_id(origin_ns_, module, side, cluster));
      }
    }
  }
  maker_.cross(placed, module, strip_clusters_[0], strip_clusters_[1]);
}

/// Whether no digi beyond the halo can be part of it.
bool ChunkFinder::is_whole(const PlacedModule& module, const StripCluster& cluster, TimeRange wanted) const {
  const std::int64_t reach = sensors_.halo_ns() - module.neighbour_ns;
  const TimeRange safe{wanted.begin_ns - reach, wanted.end_ns + reach};
  return safe.contains(origin_ns_ + cluster.t) && safe.contains(origin_ns_ + cluster.t + cluster.duration);
}

void ChunkFinder::find_on_pixels(int module) {
  const PlacedModule& placed = sensors_.modules()[module];
  const std::span<const Signal> signals = signals_of(module, 0);
  cluster_finder_.find(placed, signals, pixel_clusters_);
  std::vector<int> hit_of_cluster;
  for (const PixelCluster& cluster : pixel_clusters_) {
    hit_of_cluster.push_back(maker_.add(placed, cluster) ? static_cast<int>(maker_.hits.size()) - 1 : kNone);
  }
  for (std::size_t i = 0; with_members_ && i < signals.size(); ++i) {
    const int hit = hit_of_cluster[cluster_finder_.pixel_cluster_of(i)];
    if (hit != kNone) pixel_members_.emplace_back(signals[i].row, hit);
  }
}

/// A stable radix sort by time. A hit's id is its nanosecond and its rank in that.
void ChunkFinder::sort_hits(Chunk& chunk) {
  constexpr unsigned kDigitBits = 12;
  constexpr unsigned kPlaceBits = 32;
  const std::vector<RawHit>& hits = maker_.hits;
  order_.resize(hits.size());
  sorted_.resize(hits.size());
  std::uint64_t largest = 0;
  for (std::size_t i = 0; i < hits.size(); ++i) {
    order_[i] = std::uint64_t{hits[i].t} << kPlaceBits | i;
    largest = std::max(largest, order_[i]);
  }
  for (unsigned shift = kPlaceBits; shift < 64 && largest >> shift != 0; shift += kDigitBits) {
    const auto digit = [shift](std::uint64_t key) { return (key >> shift) % (1U << kDigitBits); };
    std::array<std::uint32_t, (1U << kDigitBits) + 1> starts{};
    for (const std::uint64_t key : order_) ++starts[digit(key) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const std::uint64_t key : order_) sorted_[starts[digit(key)]++] = key;
    order_.swap(sorted_);
  }

  constexpr std::uint64_t kTimes = std::uint64_t{1} << (63 - HitCuts::kRankBits);
  chunk.order.clear();
  std::uint64_t rank = 0;
  std::uint64_t previous = ~std::uint64_t{0};
  for (const std::uint64_t key : order_) {
    const std::int64_t ns = chunk.wanted.begin_ns + static_cast<std::int64_t>(key >> kPlaceBits);
    rank = (rank + 1) & -static_cast<std::uint64_t>(key >> kPlaceBits == previous);
    previous = key >> kPlaceBits;
    if (rank >> HitCuts::kRankBits == 0) {
      chunk.order.push_back(
          {static_cast<std::uint64_t>(ns) % kTimes << HitCuts::kRankBits | rank, static_cast<std::uint32_t>(key)});
    } else {
      chunk.counts.hits_dropped += counted_.contains(ns) ? 1 : 0;
    }
  }
}

}  // namespace fles
