#include "io/flesnet/microslice_queue.hpp"

#include <algorithm>

#include "io/flesnet/sts_words.hpp"

namespace fles::io::flesnet {
namespace {

std::int64_t as_time(std::uint64_t ns) { return static_cast<std::int64_t>(std::min<std::uint64_t>(ns, kMaxTimeNs)); }

}  // namespace

void MicrosliceQueue::enqueue(const Timeslice& timeslice, Losses& losses) {
  queue_.clear();
  taken_ = 0;
  if (!follows_in_time(timeslice)) {
    ++losses.records_out_of_order;
    return;
  }
  for (const Component& component : timeslice.components) {
    if (component.microslices.empty()) continue;
    const MicrosliceDescriptor& first = component.microslices[0].descriptor;
    std::vector<std::uint64_t>& seen = seen_[{first.sys_id, first.eq_id}];
    seen.erase(seen.begin(), std::ranges::lower_bound(seen, first.idx));
    for (const Microslice& microslice : component.microslices) {
      const auto place = std::ranges::lower_bound(seen, microslice.descriptor.idx);
      if (place != seen.end() && *place == microslice.descriptor.idx) continue;
      seen.insert(place, microslice.descriptor.idx);
      queue_.push_back(&microslice);
    }
  }
  std::ranges::stable_sort(queue_, {}, [](const Microslice* each) { return each->descriptor.idx; });
}

std::span<const Microslice* const> MicrosliceQueue::take(std::uint64_t bytes) {
  const std::size_t first = taken_;
  for (std::uint64_t sum = 0; !empty(); sum += queue_[taken_++]->descriptor.size) {
    if (taken_ > first && sum >= bytes && queue_[taken_]->descriptor.idx != queue_[taken_ - 1]->descriptor.idx) break;
  }
  return std::span(queue_).subspan(first, taken_ - first);
}

std::int64_t MicrosliceQueue::next_ns() const {
  return empty() ? next_timeslice_ns_ : std::min(next_timeslice_ns_, as_time(queue_[taken_]->descriptor.idx));
}

/// Also notes how early the microslices of the next timeslice can start.
bool MicrosliceQueue::follows_in_time(const Timeslice& timeslice) {
  std::int64_t first_ns = kMaxTimeNs;
  std::int64_t last_ns = 0;
  std::int64_t core_end_ns = kMaxTimeNs;
  for (const auto& [flags, microslices] : timeslice.components) {
    if (microslices.empty() || !is_sts(microslices[0].descriptor)) continue;
    first_ns = std::min(first_ns, as_time(microslices.front().descriptor.idx));
    last_ns = std::max(last_ns, as_time(microslices.back().descriptor.idx));
    const std::size_t behind_core = std::min<std::size_t>(timeslice.num_core, microslices.size() - 1);
    core_end_ns = std::min(core_end_ns, as_time(microslices[behind_core].descriptor.idx));
  }
  if (first_ns == kMaxTimeNs) return true;

  const bool states_core = timeslice.start_time != 0 && timeslice.duration != 0;
  const std::int64_t start_ns = states_core ? as_time(timeslice.start_time) : first_ns;
  // Without a stated core, one stale component must not cost the others their place.
  if ((states_core ? start_ns : last_ns) < last_start_ns_) return false;
  last_start_ns_ = start_ns;
  if (states_core) core_end_ns = as_time(timeslice.start_time + timeslice.duration);
  leading_overlap_ns_ = std::max(leading_overlap_ns_, std::min(start_ns - first_ns, as_time(timeslice.duration)));
  next_timeslice_ns_ = std::min(core_end_ns - leading_overlap_ns_, last_ns);
  return true;
}

}  // namespace fles::io::flesnet
