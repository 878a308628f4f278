#include "io/flesnet/microslice_queue.hpp"

#include <algorithm>

#include "io/flesnet/components.hpp"

namespace fles::io::flesnet {

void MicrosliceQueue::enqueue(const Timeslice& timeslice) {
  queue_.clear();
  taken_ = 0;
  foresee_next(timeslice);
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

/// Notes how early the microslices of the next timeslice can start.
void MicrosliceQueue::foresee_next(const Timeslice& timeslice) {
  std::int64_t first_ns = kMaxTimeNs;
  for (const Component& component : timeslice.components) {
    if (holds_sts(component)) first_ns = std::min(first_ns, as_time(component.microslices[0].descriptor.idx));
  }
  const TimeRange core = timeslice.core;
  if (core.begin_ns == core.end_ns) return;
  if (timeslice.duration != 0)
    leading_overlap_ns_ =
        std::max(leading_overlap_ns_, std::min(core.begin_ns - first_ns, core.end_ns - core.begin_ns));
  // The first timeslice of a run has no leading overlap to learn from.
  std::int64_t last_ns = core.begin_ns;
  for (const Component& component : timeslice.components) {
    if (!holds_sts(component)) continue;
    const auto in_core = [&](const Microslice& each) { return as_time(each.descriptor.idx) < core.end_ns; };
    const auto behind = std::ranges::partition_point(component.microslices, in_core);
    if (behind != component.microslices.begin()) last_ns = std::max(last_ns, as_time(behind[-1].descriptor.idx));
  }
  next_timeslice_ns_ = std::min(core.end_ns - leading_overlap_ns_, last_ns);
}

}  // namespace fles::io::flesnet
