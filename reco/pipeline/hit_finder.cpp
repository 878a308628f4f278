#include "reco/hit_finder.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "reco/exec/stopwatch.hpp"
#include "reco/exec/thread_pool.hpp"
#include "reco/profile.hpp"
#include "reco/sts/chunk.hpp"

namespace fles {
namespace {

void check(const Digis& digis) {
  Digis::for_each_column(
      [&](const auto& column) {
        if (column.size() != digis.size()) throw std::invalid_argument("the digis' columns differ in length");
      },
      digis);
}

/// Columns start on pages, so their rows compete for the same places in the cache. This fills one at a time.
void store(const Chunk& chunk, std::size_t first_row, Hits& hits) {
  constexpr std::size_t kBlock = 128;
  for (std::size_t begin = 0; begin < chunk.order.size(); begin += kBlock) {
    const auto block = std::span(chunk.order).subspan(begin, std::min(kBlock, chunk.order.size() - begin));
    const std::size_t row = first_row + begin;
    const auto fill = [&](auto& column, const auto& field) {
      std::ranges::transform(block, &column[row], field,
                             [&](const Chunk::Named& named) -> const RawHit& { return chunk.hits[named.hit]; });
    };
    std::ranges::transform(block, &hits.id[row], &Chunk::Named::id);
    fill(hits.time_ns, [&](const RawHit& hit) { return chunk.wanted.begin_ns + hit.t; });
    fill(hits.back, &RawHit::back);
    fill(hits.front, &RawHit::front);
    std::fill_n(&hits.deposit[row], block.size(), 0.0F);
    fill(hits.station, &RawHit::station);
    fill(hits.time_fraction, &RawHit::time_fraction);
    fill(hits.x, [](const RawHit& hit) { return hit.position.x; });
    fill(hits.y, [](const RawHit& hit) { return hit.position.y; });
    fill(hits.z, [](const RawHit& hit) { return hit.position.z; });
    fill(hits.dx, [](const RawHit& hit) { return sqrt(hit.covariance.xx); });
    fill(hits.dy, [](const RawHit& hit) { return sqrt(hit.covariance.yy); });
    fill(hits.dt, [](const RawHit& hit) { return sqrt(hit.t_variance); });
    fill(hits.dxy, [](const RawHit& hit) { return hit.covariance.xy; });
    // Rounding must not make a long, thin error ellipse a line.
    for (std::size_t i = row; i < row + block.size(); ++i) {
      const float most = 0.99999F * hits.dx[i] * hits.dy[i];
      hits.dxy[i] = clamped(hits.dxy[i], -most, most);
    }
  }
}

}  // namespace

class HitFinder::Engine {
 public:
  Engine(const Setup& setup, const Resources& resources)
      : sensors(setup),
        profile_(resources.profile),
        pool_(resources),
        finders_(pool_.size(), ChunkFinder(sensors)),
        chunks_(2 * finders_.size() - 1) {}

  DigiCounts run(const Digis& digis, TimeRange wanted, TimeRange counted, Hits& hits, Column<std::int64_t>* clusters) {
    const Stopwatch watch;
    DigiCounts counts;
    hits.clear();
    // Room for a hit a digi is seldom too little, and pages that stay untouched cost nothing.
    Hits::for_each_column([&](auto& column) { column.reserve(std::bit_ceil(digis.size())); }, hits);
    if (clusters != nullptr) clusters->assign(digis.size(), kNoCluster);
    for (std::span<Chunk> wave; !(wave = next_wave(digis.time_ns, wanted)).empty();) {
      for_each(wave,
               [&](Chunk& chunk, std::size_t slot) { finders_[slot].run(digis, counted, clusters != nullptr, chunk); });
      std::vector<std::size_t> first_rows{hits.size()};
      for (const Chunk& chunk : wave) {
        counts += chunk.counts;
        first_rows.push_back(first_rows.back() + chunk.order.size());
        for (const auto& [row, cluster] : chunk.members) (*clusters)[row] = cluster;
      }
      hits.resize(first_rows.back());
      for_each(wave,
               [&](const Chunk& chunk, std::size_t /*slot*/) { store(chunk, first_rows[&chunk - wave.data()], hits); });
    }
    if (profile_ != nullptr) {
      profile_->add("FindHits", watch.seconds());
    }
    return counts;
  }

  Sensors sensors;

 private:
  template <class Work>
  void for_each(std::span<Chunk> chunks, const Work& work) {
    pool_.for_each(chunks.size(), [&](std::size_t index, std::size_t slot) { work(chunks[index], slot); });
  }

  /// Takes a few chunks off `wanted`, so few that their hits are still in the cache when they are stored. Time with no
  /// digi near it is left out.
  std::span<Chunk> next_wave(std::span<const std::int64_t> times, TimeRange& wanted) {
    constexpr std::size_t kLeastDigis = 1 << 15;
    constexpr std::int64_t kLeastHalos = 24;
    constexpr std::int64_t kLongestNs = 1 << 29;  // Times within a chunk then fit an int.
    const std::int64_t halo = sensors.halo_ns();
    const auto row_from = [&](std::int64_t ns) {
      return static_cast<std::size_t>(std::ranges::lower_bound(times, ns) - times.begin());
    };
    const std::int64_t last = std::min(wanted.end_ns, kMaxTimeNs + halo);
    std::size_t count = 0;
    for (std::int64_t from = std::max(wanted.begin_ns, -kMaxTimeNs - halo); from < last && count < chunks_.size();
         ++count) {
      const std::size_t begin = row_from(from - halo);
      if (begin == times.size() || times[begin] - halo >= last) break;
      from = std::max(from, times[begin] - halo);
      const std::int64_t full = begin + kLeastDigis < times.size() ? times[begin + kLeastDigis] : last;
      const std::int64_t to = std::min(std::clamp(full, from + kLeastHalos * halo, from + kLongestNs), last);
      Chunk& chunk = chunks_[count];
      chunk.wanted = {from, to};
      chunk.begin = begin;
      chunk.end = row_from(to + halo);
      wanted.begin_ns = from = to;
    }
    return std::span(chunks_).first(count);
  }

  Profile* profile_;
  ThreadPool pool_;
  std::vector<ChunkFinder> finders_;  ///< By slot.
  std::vector<Chunk> chunks_;
};

HitFinder::HitFinder(const Setup& setup, const Resources& resources)
    : engine_(std::make_unique<Engine>(setup, resources)) {}
HitFinder::~HitFinder() = default;
HitFinder::HitFinder(HitFinder&& other) noexcept = default;
HitFinder& HitFinder::operator=(HitFinder&& other) noexcept = default;

Hits HitFinder::run(const Digis& digis) {
  constexpr TimeRange kAll{std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
  check(digis);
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
  check(digis);
  if (const auto early = std::ranges::is_sorted_until(digis.time_ns); early != digis.time_ns.end()) {
    throw std::invalid_argument("digi " + std::to_string(early - digis.time_ns.begin()) + " is out of time order");
  }
  const std::int64_t limit = kMaxTimeNs - halo_ns();
  if (!digis.empty() && (digis.time_ns.front() <= -limit || digis.time_ns.back() >= limit)) {
    throw std::invalid_argument("a digi's time is 2^62 ns or more from zero");
  }
  if (counted.begin_ns < counted.end_ns && (counted.begin_ns < wanted.begin_ns || counted.end_ns > wanted.end_ns)) {
    throw std::invalid_argument("the counted time must lie within the wanted time");
  }
  return engine_->run(digis, wanted, counted, hits, clusters);
}

std::int64_t HitFinder::halo_ns() const { return engine_->sensors.halo_ns(); }

std::int64_t digi_halo_ns(const Setup& setup) { return Sensors(setup).halo_ns(); }

}  // namespace fles
