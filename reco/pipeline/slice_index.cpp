#include "reco/pipeline/slice_index.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <string>

#include "reco/pipeline.hpp"
#include "reco/sts/input.hpp"

namespace fles {
namespace {

template <class View>
void check_columns_of(const View& view, const std::string& kind) {
  if (!has_whole_rows(view)) throw std::invalid_argument("the " + kind + "s' columns differ in length");
}

template <class View>
void check_order(const View& view, const std::string& kind) {
  check_columns_of(view, kind);
  if (const auto early = std::ranges::is_sorted_until(view.time_ns); early != view.time_ns.end()) {
    throw std::invalid_argument(kind + " " + std::to_string(early - view.time_ns.begin()) + " is out of time order");
  }
}

bool lie_within(std::int64_t first_ns, std::int64_t last_ns, std::int64_t limit) {
  return first_ns > -limit && last_ns < limit;
}

void check_component(const HitsView& hits, const Setup& setup) {
  check_order(hits, "hit");
  if (hits.size() == 0 || lie_within(hits.time_ns.front(), hits.time_ns.back(), kMaxTimeNs)) return;
  const std::size_t row = hits.time_ns.front() <= -kMaxTimeNs ? 0 : hits.size() - 1;
  throw std::invalid_argument("hit " + std::to_string(hits.id[row]) + ": " + find_fault(setup, hits[row]).value_or(""));
}

void check_component(std::span<const EpochWords> epochs) {
  if (!std::ranges::is_sorted(epochs, {}, &EpochWords::time_ns))
    throw std::invalid_argument("a component's epochs are out of time order");
  if (!epochs.empty() && !lie_within(epochs.front().time_ns, epochs.back().time_ns, kMaxTimeNs)) {
    throw std::invalid_argument("an epoch's time is 2^62 ns or more from zero");
  }
}

}  // namespace

void check_lengths(const DigisView& digis) { check_columns_of(digis, "digi"); }

void check_digis(const DigisView& digis, std::int64_t halo_ns) {
  check_order(digis, "digi");
  if (digis.size() > 0 && !lie_within(digis.time_ns.front(), digis.time_ns.back(), kMaxTimeNs - halo_ns)) {
    throw std::invalid_argument("a digi's time is 2^62 ns or more from zero");
  }
}

SliceIndex::SliceIndex(const SliceInput& slice, const Setup& setup, const WindowGrid& grid, std::int64_t reach_ns)
    : slice_(slice), grid_(grid), reach_ns_(reach_ns), skipped_(skipped_windows(slice.losses, grid)) {
  constexpr std::size_t kRowsPerMark = 256;
  const auto mark_rows = [&](std::span<const std::int64_t> times, std::size_t rows_per_hit) {
    for (std::size_t row = 0; row < times.size(); row += kRowsPerMark)
      marks_.push_back({times[row], kRowsPerMark / rows_per_hit});
  };
  for (const std::span<const EpochWords> epochs : slice.raw) {
    check_component(epochs);
    for (const EpochWords& epoch : epochs)
      marks_.push_back({epoch.time_ns + kEpochNs / 2, (epoch.count + kTileItems) / kDigisPerHit});
  }
  for (const DigisView& digis : slice.digis) {
    check_digis(digis, reach_ns);
    mark_rows(digis.time_ns, kDigisPerHit);
  }
  for (const HitsView& hits : slice.hits) {
    check_component(hits, setup);
    mark_rows(hits.time_ns, 1);
  }
  std::ranges::sort(marks_, {}, &Mark::ns);
  for (std::size_t i = 1; i < marks_.size(); ++i) marks_[i].hits += marks_[i - 1].hits;
}

template <class Visit>
void SliceIndex::for_each_component(const Visit& visit) const {
  for (const std::span<const EpochWords> epochs : slice_.raw) visit(epochs, std::mem_fn(&EpochWords::time_ns));
  for (const DigisView& digis : slice_.digis) visit(digis.time_ns, std::identity());
  for (const HitsView& hits : slice_.hits) visit(hits.time_ns, std::identity());
}

std::size_t SliceIndex::hits_before(std::int64_t ns) const {
  const auto next = std::ranges::lower_bound(marks_, ns, {}, &Mark::ns);
  return next == marks_.begin() ? 0 : next[-1].hits;
}

TimeRange SliceIndex::next_skipped(std::int64_t ns) const {
  const auto next = std::ranges::upper_bound(skipped_, ns, {}, &TimeRange::end_ns);
  return next != skipped_.end() ? *next : TimeRange{slice_.core.end_ns, slice_.core.end_ns};
}

std::int64_t SliceIndex::first_window_with_data(std::int64_t from_ns) const {
  std::int64_t first_ns = slice_.core.end_ns;
  for_each_component([&](auto rows, auto time_of) {
    const auto row = std::ranges::lower_bound(rows, from_ns - reach_ns_, {}, time_of);
    if (row != rows.end()) first_ns = std::min(first_ns, time_of(*row) - reach_ns_);
  });
  return std::max(from_ns, window_at(first_ns).begin_ns);
}

std::optional<std::int64_t> SliceIndex::next_work(std::int64_t from_ns) const {
  std::int64_t begin_ns = first_window_with_data(from_ns);
  while (next_skipped(begin_ns).contains(begin_ns)) begin_ns = first_window_with_data(next_skipped(begin_ns).end_ns);
  return begin_ns < slice_.core.end_ns ? std::optional(begin_ns) : std::nullopt;
}

std::int64_t SliceIndex::batch_end(std::int64_t begin_ns, std::size_t hits, std::int64_t longest_ns) const {
  const std::int64_t shortest = begin_ns + grid_.length_ns;
  std::int64_t end_ns = std::clamp(window_at(begin_ns + longest_ns).begin_ns, shortest,
                                   std::min(slice_.core.end_ns, next_skipped(begin_ns).begin_ns));
  const std::size_t before = hits_before(begin_ns);
  const std::size_t rest = hits_before(end_ns) - before;
  if (const std::size_t batches = (rest + hits - 1) / hits; batches > 1) {
    const Mark& full = *std::ranges::lower_bound(marks_, before + rest / batches, {}, &Mark::hits);
    end_ns = std::clamp(window_at(full.ns).end_ns, shortest, end_ns);
  }
  std::int64_t last_ns = begin_ns;
  for_each_component([&](auto rows, auto time_of) {
    const auto next = std::ranges::lower_bound(rows, end_ns + reach_ns_, {}, time_of);
    if (next != rows.begin()) last_ns = std::max(last_ns, time_of(next[-1]) + reach_ns_);
  });
  return std::min(end_ns, window_at(last_ns).end_ns);
}

}  // namespace fles
