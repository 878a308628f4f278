#include "io/hit_stream.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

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

bool can_be_streamed(const std::filesystem::path& path, const Setup& setup, StationMask stations) {
  std::error_code ignored;
  // A pipe cannot be read twice.
  return std::filesystem::is_regular_file(path, ignored) && HitReader(path, setup, stations).skim_order();
}

}  // namespace

HitStream::HitStream(const std::filesystem::path& path, const Setup& setup, Ordering ordering, StationMask stations)
    : path_(path), reader_(path, setup, stations) {
  if (ordering == Ordering::kAssume || (ordering == Ordering::kCheckFirst && can_be_streamed(path, setup, stations))) {
    return;
  }
  reader_.read(pending_, std::numeric_limits<std::size_t>::max());
  ended_ = true;
  if (EventPacker* const packer = reader_.packer()) packer->put_in_order(pending_);
  sort_pending();
}

InputEvents HitStream::input_events(TimeRange range) const {
  const EventPacker* const packer = reader_.packer();
  return packer == nullptr ? InputEvents{} : packer->events().within(range);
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
  while (next_row_ == pending_.size() && !ended_) {
    pending_.clear();
    next_row_ = 0;
    if (const EventPacker* const packer = reader_.packer()) {
      read_events(*packer);
    } else {
      ended_ = reader_.read(pending_, kChunkRows) < kChunkRows;
      if (!continues_in_order(pending_, latest_ns_)) throw UnorderedHits(path_);
    }
  }
  return next_row_ < pending_.size();
}

void HitStream::read_events(const EventPacker& packer) {
  ended_ = reader_.read(open_event_, kChunkRows) < kChunkRows;
  if (!packer.in_order()) throw UnorderedHits(path_);
  const InputEvents& events = packer.events();
  const auto has_ended = [&](std::int64_t ns) {
    return ended_ || events.index_at(ns) + 1 < std::ssize(events.numbers);
  };
  const auto rows = static_cast<std::size_t>(std::ranges::partition_point(open_event_.time_ns, has_ended) -
                                             open_event_.time_ns.begin());
  if (rows == 0) return;
  std::swap(pending_, open_event_);
  open_event_.append(pending_, rows, pending_.size());
  pending_.resize(rows);
  sort_pending();
}

void HitStream::sort_pending() {
  const auto start = std::chrono::steady_clock::now();
  pending_ = sorted_by_time(pending_);
  sort_seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace fles::io
