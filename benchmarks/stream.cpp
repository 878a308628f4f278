#include "benchmarks/stream.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <stdexcept>
#include <unordered_map>

#include "io/flesnet/digi_writer.hpp"
#include "sim/random.hpp"

namespace fles::bench {
namespace {

/// Numbers each cluster by the first row that has it.
void renumber(Column<std::int64_t>& clusters, const Column<std::uint8_t>& stations) {
  std::array<std::unordered_map<std::int64_t, std::int64_t>, kMaxStations> numbers;
  for (std::size_t row = 0; row < clusters.size(); ++row) {
    if (clusters[row] == kNoCluster) continue;
    clusters[row] = numbers.at(stations[row]).try_emplace(clusters[row], row).first->second;
  }
}

}  // namespace

Recording::Recording(const Setup& setup, const Hits& hits, std::int64_t collisions)
    : stream_{sorted_by_time(hits), static_cast<double>(collisions)} {
  if (hits.empty()) throw std::invalid_argument("there are no hits to measure with");
  if (collisions < 1 || static_cast<std::size_t>(collisions) > hits.size()) {
    throw std::invalid_argument(std::to_string(hits.size()) + " hits cannot be those of " + std::to_string(collisions) +
                                " collisions");
  }
  Hits& own = stream_.hits;
  constexpr std::int64_t kLongestNs = 3'600'000'000'000;  // Leaves room for any number of copies that fits in memory.
  if (own.time_ns.back() - own.time_ns.front() > kLongestNs) {
    throw std::invalid_argument("the hits span more than an hour, which is too long to be repeated");
  }
  for (std::size_t row = own.size(); row-- > 0;) own.time_ns[row] -= own.time_ns.front();
  std::iota(own.id.begin(), own.id.end(), 0);
  renumber(own.front, own.station);
  renumber(own.back, own.station);

  const double pause_ns = std::ranges::max(setup.stations, {}, &Station::largest_dt).largest_dt();
  for (std::size_t row = 0; row < own.size(); ++row) {
    if (row == 0 || static_cast<double>(own.time_ns[row] - own.time_ns[row - 1]) > pause_ns) burst_rows_.push_back(row);
  }
  burst_rows_.push_back(own.size());
  period_ns_ = own.time_ns.back() + own.time_ns.back() / collisions + 1;
}

std::size_t Recording::copies_for(double collisions) const {
  return static_cast<std::size_t>(std::max(std::ceil(collisions / stream_.collisions), 1.0));
}

void Recording::place(Hits& to, std::size_t first, std::size_t copy, std::size_t burst, std::int64_t delay_ns) const {
  const auto offset = static_cast<std::int64_t>(copy * stream_.hits.size());
  const std::size_t size = burst_rows_[burst + 1] - burst_rows_[burst];
  Hits::for_each_column([&](auto& out, const auto& in) { std::copy_n(&in[burst_rows_[burst]], size, &out[first]); }, to,
                        stream_.hits);
  for (std::size_t row = first; row < first + size; ++row) {
    to.id[row] += offset;
    to.time_ns[row] += delay_ns;
    if (to.front[row] != kNoCluster) to.front[row] += offset;
    if (to.back[row] != kNoCluster) to.back[row] += offset;
  }
}

void Recording::append(Hits& to, std::size_t copy, std::size_t burst, std::int64_t delay_ns) const {
  const std::size_t first = to.size();
  to.resize(first + burst_rows_[burst + 1] - burst_rows_[burst]);
  place(to, first, copy, burst, delay_ns);
}

Stream Recording::repeated(double collisions) const {
  const std::size_t copies = copies_for(collisions);
  Stream result{{}, static_cast<double>(copies) * stream_.collisions};
  result.hits.resize(copies * stream_.hits.size());
  // A stream for a GPU has gigabytes.
  tbb::parallel_for(std::size_t{0}, copies, [&](std::size_t copy) {
    for (std::size_t burst = 0; burst < bursts(); ++burst) {
      place(result.hits, copy * stream_.hits.size() + burst_rows_[burst], copy, burst,
            static_cast<std::int64_t>(copy) * period_ns_);
    }
  });
  return result;
}

Stream Recording::at_rate(double collisions, double rate_hz) const {
  const std::size_t copies = copies_for(collisions);
  // Each copy keeps to its own stretch of time, or a collision could meet its own double.
  const double stretch_ns = stream_.collisions / rate_hz * 1e9;
  sim::Random random(1);
  Hits hits;
  for (std::size_t copy = 0; copy < copies; ++copy) {
    for (std::size_t burst = 0; burst < bursts(); ++burst) {
      const auto start_ns = static_cast<std::int64_t>((static_cast<double>(copy) + random.uniform()) * stretch_ns);
      append(hits, copy, burst, start_ns - stream_.hits.time_ns[burst_rows_[burst]]);
    }
  }
  return {sorted_by_time(hits), static_cast<double>(copies) * stream_.collisions};
}

std::vector<Stream> Recording::in_batches(double collisions) const {
  std::vector<Stream> batches;
  double done = 0;
  double limit = 0;
  for (std::size_t copy = 0; copy < copies_for(collisions); ++copy) {
    for (std::size_t burst = 0; burst < bursts(); ++burst) {
      const double size = static_cast<double>(burst_rows_[burst + 1] - burst_rows_[burst]) / hits_per_collision();
      if (done + size / 2 > limit) {
        batches.emplace_back();
        limit = std::ceil((done + size / 2) / collisions) * collisions;
      }
      append(batches.back().hits, copy, burst, static_cast<std::int64_t>(copy) * period_ns_);
      batches.back().collisions += size;
      done += size;
    }
  }
  // The rest after the last whole batch would be one of another size.
  if (batches.size() > 1 && batches.back().collisions < 0.9 * collisions) batches.pop_back();
  return batches;
}

bool fits_an_archive(const Digis& digis) {
  return !digis.empty() && std::ranges::all_of(digis.address, io::flesnet::is_strip_module) &&
         std::ranges::max(digis.charge) <= kMaxAdc;
}

double write_copies(const Digis& digis, std::int64_t collisions, double wanted, const std::filesystem::path& archive,
                    const std::filesystem::path& mapping) {
  const std::set<std::uint32_t> addresses(digis.address.begin(), digis.address.end());
  io::flesnet::DigiWriter writer(archive, mapping, {addresses.begin(), addresses.end()});
  const std::int64_t span_ns = digis.time_ns.back() - digis.time_ns.front();
  Digis copy = digis;
  for (std::int64_t& ns : copy.time_ns) ns -= digis.time_ns.front();
  double written = 0;
  while (written < wanted) {
    writer.write(copy);
    for (std::int64_t& ns : copy.time_ns) ns += span_ns + span_ns / collisions + 1;
    written += static_cast<double>(collisions);
  }
  writer.sync();
  writer.publish();
  return written;
}

}  // namespace fles::bench
