#include "scheduler/loss_log.hpp"

#include <iterator>

namespace fles::scheduler {

void LossLog::add(const std::vector<Loss>& losses) {
  for (const Loss& loss : losses) {
    by_begin_.emplace(loss.time.begin_ns, loss);
    const auto [begin_ns, end_ns] = loss.time;
    // The ledger must reach the end of each loss, and both ends of the input, even where those have no data.
    if (loss.effect == Loss::Effect::kNotOffered) {
      if (begin_ns > -kMaxTimeNs) marks_.insert(begin_ns - 1);
      if (end_ns < kMaxTimeNs) marks_.insert(end_ns);
    } else if (loss.effect != Loss::Effect::kCount) {
      marks_.insert(end_ns - 1);
    }
  }
}

void LossLog::forget(const RangeSet& unneeded) {
  std::erase_if(by_begin_, [&](const auto& entry) { return unneeded.covers(entry.second.time); });
  std::erase_if(marks_, [&](std::int64_t ns) { return unneeded.covers({ns, ns + 1}); });
}

void LossLog::forget_until(std::int64_t ns) {
  RangeSet unneeded;
  unneeded.insert({kStartOfTime, ns});
  forget(unneeded);
}

std::size_t LossLog::count_from(std::int64_t ns) const {
  return static_cast<std::size_t>(std::distance(by_begin_.lower_bound(ns), by_begin_.end()));
}

std::int64_t LossLog::end_of_announcement(TimeRange range) const {
  std::size_t count = 0;
  for (auto each = by_begin_.upper_bound(range.begin_ns); each != by_begin_.end() && each->first < range.end_ns;
       ++each) {
    if (++count > kMostLosses) return each->first;
  }
  return range.end_ns;
}

void LossLog::fill(Announcement& announcement) const {
  const TimeRange range{announcement.since_ns, announcement.complete_until_ns};
  for (auto each = by_begin_.begin(); each != by_begin_.end() && each->first < range.end_ns; ++each) {
    if (std::optional<Loss> part = each->second.within(range)) announcement.losses.push_back(std::move(*part));
  }
  announcement.marks.assign(marks_.lower_bound(range.begin_ns), marks_.lower_bound(range.end_ns));
}

}  // namespace fles::scheduler
