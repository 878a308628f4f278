#include "sim/output/fed_digis.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "reco/detector/modules.hpp"

namespace fles::sim {

void append_fed(const Digis& digis, std::uint64_t first_row, std::span<const DigiLink> links,
                std::vector<FedDigi>& fed) {
  // The edge of a neighbour's cloud does not make a digi that neighbour's.
  constexpr float kFairShare = 0.25F;
  constexpr float kFairElectrons = 2000;
  auto link = links.begin();
  for (std::size_t row = 0; row < digis.size(); ++row) {
    const auto first = link;
    float total = 0;
    for (; link != links.end() && link->digi == first_row + row; ++link) total += link->electrons;
    fed.push_back({digis[row]});
    for (const DigiLink& own : std::span(first, link)) {
      if (own.electrons >= std::min(kFairShare * total, kFairElectrons)) fed.back().particles.push_back(own.particle);
    }
  }
}

HitLinker::HitLinker(const Setup& setup, int threads) : finder_(setup, {.threads = threads}) {
  for (const Module& module : lay_out_modules(setup)) stations_.emplace_back(module.address, module.station);
  std::ranges::sort(stations_);
}

std::vector<FedHit> HitLinker::add(std::vector<FedDigi> digis, std::int64_t complete_until_ns) {
  std::ranges::move(digis, std::back_inserter(window_));
  if (window_.empty()) return {};
  const std::int64_t halo = finder_.halo_ns();
  const TimeRange wanted{std::max(done_ns_, window_.front().digi.time_ns - halo),
                         std::min(complete_until_ns - halo, window_.back().digi.time_ns + halo + 1)};
  if (wanted.end_ns <= wanted.begin_ns) return {};
  Digis columns;
  for (const FedDigi& fed : window_) columns.push_back(fed.digi);
  Hits hits;
  Column<std::int64_t> clusters;
  counts_ += finder_.run(columns, wanted, wanted, hits, &clusters);
  std::vector<FedHit> linked = link(hits, clusters);
  done_ns_ = wanted.end_ns;
  std::erase_if(window_, [&](const FedDigi& fed) { return fed.digi.time_ns < done_ns_ - halo; });
  return linked;
}

std::vector<FedHit> HitLinker::link(const Hits& hits, const Column<std::int64_t>& clusters) const {
  // Cluster, station and particle.
  using Feed = std::tuple<std::int64_t, std::uint8_t, std::int64_t>;
  std::vector<Feed> feeds;
  for (std::size_t row = 0; row < window_.size(); ++row) {
    for (const std::int64_t particle : window_[row].particles) {
      const auto module = std::ranges::lower_bound(stations_, std::pair{window_[row].digi.address, std::uint8_t{0}});
      feeds.emplace_back(clusters[row], module->second, particle);
    }
  }
  std::ranges::sort(feeds);
  feeds.erase(std::unique(feeds.begin(), feeds.end()), feeds.end());

  std::vector<FedHit> linked(hits.size());
  for (std::size_t row = 0; row < hits.size(); ++row) {
    const Hit& hit = linked[row].hit = hits[row];
    const bool pixel = hit.front == kNoCluster;
    const std::int64_t first = pixel ? static_cast<std::int64_t>(hit.id) : hit.front;
    for (auto feed = std::ranges::lower_bound(feeds, Feed{first, hit.station, 0}); feed != feeds.end(); ++feed) {
      const auto [cluster, station, particle] = *feed;
      if (cluster != first || station != hit.station) break;
      if (pixel || std::ranges::binary_search(feeds, Feed{hit.back, station, particle})) {
        linked[row].particles.push_back(particle);
      }
    }
  }
  return linked;
}

}  // namespace fles::sim
