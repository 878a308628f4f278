#include "reco/hit_finder.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <limits>

#include "reco/backends/choice.hpp"
#include "reco/pipeline/slice_index.hpp"
#include "reco/sts/hit_chain.hpp"

namespace fles {
namespace {

/// A stretch of time whose hits one executor finds.
struct Chunk {
  TimeRange wanted{};
  std::size_t first_digi = 0;  ///< Of its halo.
  Hits hits{};
  DigiCounts counts{};
  std::vector<std::int64_t> clusters{};
};

}  // namespace

class HitFinder::Engine {
 public:
  Engine(const Setup& setup, const Resources& resources)
      : sensors(setup),
        choice_(choose_for_host_data(resources)),
        pool_(resources, choice_.gpu_of_each_slot()),
        chunks_(2 * pool_.size() - 1) {
    for (const ExecutorSlot& slot : choice_.slots)
      chains_.emplace_back(*slot.executor, arenas_.emplace_back(*slot.executor), sensors, no_cabling_);
  }

  DigiCounts run(const Digis& digis, TimeRange wanted, TimeRange counted, Hits& hits, Column<std::int64_t>* clusters) {
    const SliceInput input{.digis = {view_of(digis)}};
    DigiCounts counts;
    hits.clear();
    // Room for a hit a digi is seldom too little, and pages that stay untouched cost nothing.
    Hits::for_each_column([&](auto& column) { column.reserve(std::bit_ceil(digis.size())); }, hits);
    if (clusters != nullptr) clusters->assign(digis.size(), kNoCluster);
    for (std::span<Chunk> wave; !(wave = next_wave(digis.time_ns, wanted)).empty();) {
      pool_.for_each(wave.size(), [&](std::size_t index, std::size_t slot) {
        find(chains_[slot], input, counted, clusters != nullptr, wave[index]);
      });
      std::vector<std::size_t> first_rows{hits.size()};
      for (const Chunk& chunk : wave) {
        counts += chunk.counts;
        first_rows.push_back(first_rows.back() + chunk.hits.size());
        for (std::size_t i = 0; clusters != nullptr && i < chunk.clusters.size(); ++i) {
          if (chunk.clusters[i] != kNoCluster) (*clusters)[chunk.first_digi + i] = chunk.clusters[i];
        }
      }
      hits.resize(first_rows.back());
      pool_.for_each(wave.size(), [&](std::size_t index, std::size_t /*slot*/) {
        Hits::for_each_column(
            [&](auto& to, const auto& from) { std::ranges::copy(from, to.data() + first_rows[index]); }, hits,
            wave[index].hits);
      });
    }
    return counts;
  }

  Sensors sensors;

 private:
  static void find(HitChain& chain, const SliceInput& input, TimeRange counted, bool with_clusters, Chunk& chunk) {
    const TimeRange own{std::max(counted.begin_ns, chunk.wanted.begin_ns),
                        std::min(counted.end_ns, chunk.wanted.end_ns)};
    chain.run(input, chunk.wanted, own, with_clusters);
    chunk.counts = chain.counts();
    chunk.hits.clear();
    chain.append_hits_to(chunk.hits);
    if (!with_clusters) return;
    const std::span<const std::int64_t> clusters = chain.clusters();
    chunk.clusters.assign(clusters.begin(), clusters.end());
  }

  /// Takes a few chunks off `wanted`, so few that their hits are still in the cache when they are stored. Time with no
  /// digi near it is left out.
  std::span<Chunk> next_wave(std::span<const std::int64_t> times, TimeRange& wanted) {
    constexpr std::int64_t kLeastHalos = 24;
    const std::size_t least_digis = choice_.backend == Backend::kCuda ? 1 << 21 : 1 << 15;
    const std::int64_t halo = sensors.halo_ns();
    const std::int64_t longest = longest_digi_span_ns(sensors) - 2 * halo;
    const std::int64_t last = std::min(wanted.end_ns, kMaxTimeNs + halo);
    std::size_t count = 0;
    for (std::int64_t from = std::max(wanted.begin_ns, -kMaxTimeNs - halo); from < last && count < chunks_.size();
         ++count) {
      const auto begin = static_cast<std::size_t>(std::ranges::lower_bound(times, from - halo) - times.begin());
      if (begin == times.size() || times[begin] - halo >= last) break;
      from = std::max(from, times[begin] - halo);
      const std::int64_t full =
          begin + least_digis < times.size() ? times[begin + least_digis] : times.back() + halo + 1;
      const std::int64_t to = std::min({std::max(full, from + kLeastHalos * halo), from + longest, last});
      chunks_[count].wanted = {from, to};
      chunks_[count].first_digi =
          std::ranges::lower_bound(times, sensors.digis_behind({from, to}).begin_ns) - times.begin();
      wanted.begin_ns = from = to;
    }
    return std::span(chunks_).first(count);
  }

  Cabling no_cabling_{Mapping{}};
  BackendChoice choice_;
  ThreadPool pool_;
  // By slot.
  std::deque<Arena> arenas_;
  std::deque<HitChain> chains_;
  std::vector<Chunk> chunks_;
};

HitFinder::HitFinder(const Setup& setup, const Resources& resources)
    : engine_(std::make_unique<Engine>(setup, resources)) {}
HitFinder::~HitFinder() = default;
HitFinder::HitFinder(HitFinder&& other) noexcept = default;
HitFinder& HitFinder::operator=(HitFinder&& other) noexcept = default;

Hits HitFinder::run(const Digis& digis) {
  constexpr TimeRange kAll{std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
  check_lengths(view_of(digis));
  Hits hits;
  if (std::ranges::is_sorted(digis.time_ns)) {
    run(digis, kAll, kAll, hits);
  } else {
    run(sorted_by_time(digis), kAll, kAll, hits);
  }
  return hits;
}

DigiCounts HitFinder::run(const Digis& digis, TimeRange wanted, TimeRange counted, Hits& hits,
                          Column<std::int64_t>* clusters) {
  check_digis(view_of(digis), halo_ns());
  if (counted.begin_ns < counted.end_ns && (counted.begin_ns < wanted.begin_ns || counted.end_ns > wanted.end_ns)) {
    throw std::invalid_argument("the counted time must lie within the wanted time");
  }
  return engine_->run(digis, wanted, counted, hits, clusters);
}

std::int64_t HitFinder::halo_ns() const { return engine_->sensors.halo_ns(); }

std::int64_t digi_halo_ns(const Setup& setup) { return Sensors(setup).halo_ns(); }

}  // namespace fles
