#include "io/hit_stream.hpp"

#include <algorithm>
#include <chrono>

namespace fles::io {
namespace {

/// Few enough to stay in the cache between parsing and use.
constexpr std::size_t kChunkRows = 2048;

/// Whether `chunk` is in time order and starts no earlier than `latest_ns`, which moves on to its end.
bool continues_in_order(const Hits& chunk, std::int64_t& latest_ns) {
  if (chunk.empty()) return true;
  const bool ordered = chunk.time_ns.front() >= latest_ns && is_time_ordered(chunk);
  latest_ns = chunk.time_ns.back();
  return ordered;
}

bool can_be_streamed(const std::filesystem::path& path, const Setup& setup) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;  // A pipe cannot be read twice.
  HitReader reader(path, setup);
  std::int64_t latest_ns = -kMaxTimeNs;
  for (Hits chunk; reader.read(chunk, kChunkRows) > 0; chunk.clear()) {
    if (!continues_in_order(chunk, latest_ns)) return false;
  }
  return true;
}

void keep_stations(Hits& hits, StationMask stations) {
  if (stations == kAllStations) return;
  const Column<std::uint8_t> station = hits.station;
  Hits::for_each_column(
      [&](auto& column) {
        std::size_t kept = 0;
        for (std::size_t row = 0; row < station.size(); ++row) {
          column[kept] = column[row];
          kept += (stations >> station[row]) & 1U;
        }
        column.resize(kept);
      },
      hits);
}

}  // namespace

HitStream::HitStream(const std::filesystem::path& path, const Setup& setup, Ordering ordering, StationMask stations)
    : path_(path), stations_(stations) {
  if (ordering == Ordering::kAssume || (ordering == Ordering::kCheckFirst && can_be_streamed(path, setup))) {
    reader_.emplace(path, setup);
    return;
  }
  HitReader reader(path, setup);
  for (Hits chunk; reader.read(chunk, kChunkRows) > 0; chunk.clear()) {
    keep_stations(chunk, stations_);
    pending_.append(chunk, 0, chunk.size());
  }
  const auto start = std::chrono::steady_clock::now();
  pending_ = sorted_by_time(pending_);
  sort_seconds_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::optional<std::int64_t> HitStream::next_time() {
  if (!refill()) return std::nullopt;
  return pending_.time_ns[next_row_];
}

std::size_t HitStream::read_before(std::int64_t end_ns, Hits& hits, std::size_t rows) {
  std::size_t count = 0;
  while (count < rows && refill() && pending_.time_ns[next_row_] < end_ns) {
    const std::int64_t* const first = pending_.time_ns.data() + next_row_;
    const std::size_t most = std::min(rows - count, pending_.size() - next_row_);
    const auto taken = static_cast<std::size_t>(std::lower_bound(first, first + most, end_ns) - first);
    hits.append(pending_, next_row_, next_row_ + taken);
    next_row_ += taken;
    count += taken;
  }
  return count;
}

bool HitStream::refill() {
  while (next_row_ == pending_.size() && reader_) {
    pending_.clear();
    next_row_ = 0;
    if (reader_->read(pending_, kChunkRows) < kChunkRows) reader_.reset();
    if (!continues_in_order(pending_, latest_ns_)) throw UnorderedHits(path_);
    keep_stations(pending_, stations_);
  }
  return next_row_ < pending_.size();
}

}  // namespace fles::io
