#include "reco/sts/chunk.hpp"

#include <algorithm>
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
  maker_.start(origin_ns_, chunk.wanted, counted_);
  for (int module = 0; module < std::ssize(sensors_.modules()); ++module) {
    if (side_ends_[2 * module + 2] == side_ends_[2 * module]) continue;
    sensors_.modules()[module].is_pixels() ? find_on_pixels(module) : find_on_strips(module, chunk);
  }
  chunk.counts.hits_dropped = maker_.dropped;
  sort_hits(chunk);

  chunk.members.clear();
  for (const auto& [row, id] : strip_members_) chunk.members.emplace_back(chunk.begin + row, id);
  for (const auto& [row, hit] : pixel_members_) chunk.members.emplace_back(chunk.begin + row, maker_.hits[hit].id);
}

/// Afterwards, side `s` has the signals from `side_ends_[s]` to `side_ends_[s + 1]`.
void ChunkFinder::sort_digis(const Digis& digis, Chunk& chunk) {
  const std::size_t count = chunk.end - chunk.begin;
  side_of_digi_.resize(count);
  side_ends_.assign(2 * sensors_.modules().size() + 2, 0);
  for (std::size_t i = 0; i < count; ++i) {
    const Digi digi = digis[chunk.begin + i];
    const std::uint64_t counts = counted_.contains(digi.time_ns) ? 1 : 0;
    const int number = sensors_.find(digi.address);
    const PlacedModule* const module = number == kNone ? nullptr : &sensors_.modules()[number];
    chunk.counts.digis += counts;
    side_of_digi_[i] = kNone;
    if (module == nullptr || digi.channel >= module->design.channels || digi.charge == 0) {
      chunk.counts.unknown += counts;
    } else if (module->is_masked(digi.channel)) {
      chunk.counts.masked += counts;
    } else {
      side_of_digi_[i] = 2 * number + (module->is_pixels() ? 0 : static_cast<int>(digi.channel / kStripsPerSide));
      ++side_ends_[side_of_digi_[i] + 2];
    }
  }
  std::partial_sum(side_ends_.begin(), side_ends_.end(), side_ends_.begin());
  signals_.resize(side_ends_.back());
  for (std::size_t i = 0; i < count; ++i) {
    const int side = side_of_digi_[i];
    if (side == kNone) continue;
    const std::size_t row = chunk.begin + i;
    signals_[side_ends_[side + 1]++] = {static_cast<int>(digis.time_ns[row] - origin_ns_),
                                        digis.channel[row] - side % 2 * kStripsPerSide, static_cast<std::uint32_t>(i),
                                        digis.charge[row]};
  }
}

std::span<const Signal> ChunkFinder::signals_of(int module, int side) {
  const std::span signals(signals_.data() + side_ends_[2 * module + side],
                          signals_.data() + side_ends_[2 * module + side + 1]);
  // Digis of one nanosecond may come in any order, which must not change the hits.
  const auto key = [](const Signal& signal) { return std::tuple(signal.t, signal.channel, signal.charge); };
  if (!std::ranges::is_sorted(signals, {}, key)) std::ranges::sort(signals, {}, key);
  return signals;
}

void ChunkFinder::find_on_strips(int module, Chunk& chunk) {
  const PlacedModule& placed = sensors_.modules()[module];
  for (const int side : {0, 1}) {
    const std::span<const Signal> signals = signals_of(module, side);
    std::vector<StripCluster>& clusters = strip_clusters_[side];
    cluster_finder_.find(placed, side, signals, clusters);
    for (std::size_t i = 0; i < signals.size(); ++i) {
      const StripCluster& cluster = clusters[cluster_finder_.cluster_of_signal()[i]];
      const std::int64_t ns = origin_ns_ + signals[i].t;
      if (cluster.duration > placed.longest_ns) {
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
    const int hit = hit_of_cluster[cluster_finder_.cluster_of_signal()[i]];
    if (hit != kNone) pixel_members_.emplace_back(signals[i].row, hit);
  }
}

/// A stable radix sort by time. A hit's id is its nanosecond and its rank in that.
void ChunkFinder::sort_hits(Chunk& chunk) {
  constexpr unsigned kDigitBits = 11;
  constexpr unsigned kPlaceBits = 32;
  std::vector<Hit>& hits = maker_.hits;
  order_.resize(hits.size());
  sorted_.resize(hits.size());
  std::uint64_t largest = 0;
  for (std::size_t i = 0; i < hits.size(); ++i) {
    order_[i] = static_cast<std::uint64_t>(hits[i].time.ns - chunk.wanted.begin_ns) << kPlaceBits | i;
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
  chunk.hits.clear();
  chunk.hits.reserve(hits.size());
  std::uint64_t rank = 0;
  for (const std::uint64_t key : order_) {
    Hit& hit = hits[static_cast<std::uint32_t>(key)];
    rank = !chunk.hits.empty() && chunk.hits.back().time.ns == hit.time.ns ? rank + 1 : 0;
    if (rank >> HitCuts::kRankBits != 0) {
      hit.id = static_cast<std::uint64_t>(kNoCluster);
      chunk.counts.hits_dropped += counted_.contains(hit.time.ns) ? 1 : 0;
      continue;
    }
    hit.id = static_cast<std::uint64_t>(hit.time.ns) % kTimes << HitCuts::kRankBits | rank;
    chunk.hits.push_back(hit);
  }
}

}  // namespace fles
