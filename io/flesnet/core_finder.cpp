#include "io/flesnet/core_finder.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "io/flesnet/components.hpp"

namespace fles::io::flesnet {
namespace {

/// So many records wait for a length, so that one wrong time among them does not set it.
constexpr std::size_t kRecordsForALength = 4;

/// Its end is its start if the length is unknown.
std::optional<TimeRange> core_of(const Timeslice& timeslice) {
  const auto range = [](std::uint64_t start, std::uint64_t length) {
    return TimeRange{as_time(start), as_time(static_cast<std::uint64_t>(as_time(start)) + as_time(length))};
  };
  if (timeslice.duration != 0) return range(timeslice.start_time, timeslice.duration);
  std::vector<const Component*> of_sts;
  for (const Component& component : timeslice.components) {
    if (holds_sts(component)) of_sts.push_back(&component);
  }
  if (of_sts.empty()) return std::nullopt;
  // A stale component is earlier than the others.
  const auto start_of = [](const Component* component) { return component->microslices[0].descriptor.idx; };
  std::ranges::sort(of_sts, {}, start_of);
  const Component& usual = *of_sts[of_sts.size() / 2];
  const std::uint64_t count = timeslice.num_core > 0 ? timeslice.num_core : usual.microslices.size();
  const auto length = static_cast<std::uint64_t>(microslice_ns(usual));
  return range(start_of(&usual), length > kMaxTimeNs / count ? kMaxTimeNs : count * length);
}

}  // namespace

void CoreFinder::add(Timeslice record, bool is_microslice) {
  const std::optional<TimeRange> core = core_of(record);
  record.core = core.value_or(TimeRange{});
  record.has_index = !is_microslice;
  record.has_exact_core = !core || core->begin_ns < core->end_ns;
  if (!record.has_exact_core) {
    const std::int64_t start_ns = record.core.begin_ns;
    const std::int64_t step_ns = std::abs(start_ns - std::exchange(last_start_ns_, start_ns).value_or(start_ns));
    if (step_ns > 0 && (step_ns_ == 0 || step_ns < step_ns_)) step_ns_ = step_ns;
    const auto has_its_time = [&](const Timeslice& other) {
      return !other.has_exact_core && other.core == record.core;
    };
    if (const auto same = std::ranges::find_if(waiting_, has_its_time); is_microslice && same != waiting_.end())
      return same->unite(std::move(record));
  }
  waiting_.push_back(std::move(record));
}

std::optional<Timeslice> CoreFinder::take() {
  if (waiting_.empty()) return std::nullopt;
  if (!waiting_.front().has_exact_core && !finished_ && waiting_.size() < kRecordsForALength) return std::nullopt;
  Timeslice first = std::move(waiting_.front());
  waiting_.pop_front();
  if (!first.has_exact_core)
    first.core.end_ns = as_time(static_cast<std::uint64_t>(first.core.begin_ns) + std::max<std::int64_t>(step_ns_, 1));
  return first;
}

}  // namespace fles::io::flesnet
