#include "io/hits/hit_stream.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "reco/exec/stopwatch.hpp"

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

/// Orders hits that come event by event. An event spans a few nanoseconds, so counting is far quicker than comparing.
void order_within_events(const Hits& hits, std::size_t rows, const InputEvents& events, Hits& ordered) {
  std::vector<std::size_t> places(rows);
  std::vector<std::size_t> starts;
  const std::span<const std::int64_t> times(hits.time_ns.data(), rows);
  for (std::size_t begin = 0, end = 0; begin < rows; begin = end) {
    const std::int64_t end_ns = (events.index_at(times[begin]) + 1) * events.slot_ns;
    while (end < rows && times[end] < end_ns) ++end;
    const auto [earliest, latest] = std::ranges::minmax(times.subspan(begin, end - begin));
    starts.assign(static_cast<std::size_t>(latest - earliest + 1), 0);
    for (std::size_t row = begin; row < end; ++row) ++starts[times[row] - earliest];
    for (std::size_t next = begin; std::size_t & start : starts) {
      const std::size_t count = std::exchange(start, next);
      next += count;
    }
    for (std::size_t row = begin; row < end; ++row) places[row] = starts[times[row] - earliest]++;
  }
  ordered.resize(rows);
  Hits::for_each_column(
      [&](auto& to, const auto& from) {
        for (std::size_t row = 0; row < rows; ++row) to[places[row]] = from[row];
      },
      ordered, hits);
}

template <class Work>
double seconds_of(const Work& work) {
  const Stopwatch watch;
  work();
  return watch.seconds();
}

}  // namespace

HitStream::HitStream(const std::filesystem::path& path, const Setup& setup, Ordering ordering, StationMask stations)
    : path_(path), reader_(path, setup, stations) {
  if (ordering == Ordering::kAssume || (ordering == Ordering::kCheckFirst && can_be_streamed(path, setup, stations))) {
    return;
  }
  HitSorter& sorter = sorter_.emplace(reader_.packer());
  for (bool more = true; more;) {
    Hits run;
    more = reader_.read(run, HitSorter::kRunRows) == HitSorter::kRunRows;
    sort_seconds_ += seconds_of([&] { sorter.add(run); });
  }
  sorter.finish();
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
    if (sorter_) {
      sort_seconds_ += seconds_of([this] { ended_ = sorter_->take(pending_, kChunkRows) < kChunkRows; });
    } else if (const EventPacker* const packer = reader_.packer()) {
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
  sort_seconds_ += seconds_of([&] { order_within_events(open_event_, rows, events, pending_); });
  Hits::for_each_column(
      [rows](auto& column) { column.erase(column.begin(), column.begin() + static_cast<std::ptrdiff_t>(rows)); },
      open_event_);
}

}  // namespace fles::io
