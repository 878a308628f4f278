#include "io/flesnet/timeslice_order.hpp"

#include <algorithm>
#include <utility>

#include "reco/data/hash.hpp"

namespace fles::io::flesnet {
namespace {

/// An index that is further than this from the last one needs the next ones to confirm it.
constexpr std::int64_t kFarSteps = 1024;
/// So many timeslices in a row that disagree with the clock mean that it has jumped.
constexpr std::size_t kSuspectsForAJump = 3;
constexpr std::size_t kRememberedDigests = 1 << 16;

std::int64_t length_of(TimeRange range) { return range.end_ns - range.begin_ns; }

/// Within the range of valid times.
TimeRange moved(TimeRange core, std::int64_t ns) {
  const std::int64_t shift_ns = std::clamp(ns, -core.begin_ns, kMaxTimeNs - core.end_ns);
  return {core.begin_ns + shift_ns, core.end_ns + shift_ns};
}

/// A limit on the number keeps the product within 64 bits.
std::int64_t time_of_steps(std::int64_t steps, TimeRange core) {
  return std::clamp(steps, -kFarSteps, kFarSteps) * std::min(length_of(core), kMaxTimeNs / kFarSteps / 2);
}

std::uint64_t digest_of(const Timeslice& timeslice) {
  std::uint64_t digest = mixed(static_cast<std::uint64_t>(timeslice.core.begin_ns));
  for (const Component& component : timeslice.components) {
    for (const Microslice& microslice : component.microslices) {
      const MicrosliceDescriptor& descriptor = microslice.descriptor;
      digest = mixed(digest + descriptor.eq_id) + (std::uint64_t{descriptor.crc} << 32U | descriptor.size);
    }
  }
  return digest;
}

std::uint64_t memory_of(const Timeslice& timeslice) {
  std::uint64_t bytes = sizeof timeslice;
  for (const Component& component : timeslice.components) {
    for (const Microslice& microslice : component.microslices) bytes += sizeof microslice + microslice.payload.size();
  }
  return bytes;
}

void restamp(Timeslice& timeslice, TimeRange core) {
  const auto shift_ns = static_cast<std::uint64_t>(core.begin_ns - std::exchange(timeslice.core, core).begin_ns);
  if (timeslice.duration != 0) timeslice.start_time += shift_ns;
  for (Component& component : timeslice.components) {
    for (Microslice& microslice : component.microslices) {
      microslice.descriptor.idx += shift_ns;
      microslice.restamped = true;
    }
  }
}

}  // namespace

std::int64_t TimesliceOrder::Clock::steps_to(const Timeslice& timeslice) const {
  if (!timeslice.has_index) return (timeslice.core.begin_ns - core.begin_ns) / length_of(core);
  return std::clamp(static_cast<std::int64_t>(timeslice.index - index), -kMaxTimeNs, kMaxTimeNs);
}

std::optional<TimeRange> TimesliceOrder::Clock::expected_core(const Timeslice& timeslice) const {
  const std::int64_t steps = steps_to(timeslice);
  if (!timeslice.has_index || std::abs(steps) > kFarSteps) return std::nullopt;
  const std::int64_t begin_ns = steps > 0 ? core.end_ns + time_of_steps(steps - 1, timeslice.core)
                                          : core.begin_ns + time_of_steps(steps, timeslice.core);
  return moved(timeslice.core, begin_ns - timeslice.core.begin_ns);
}

bool TimesliceOrder::Clock::agrees_with(const Timeslice& timeslice, TimeRange its_core) const {
  if (timeslice.has_index) return expected_core(timeslice) == its_core;
  return std::abs(its_core.begin_ns - core.begin_ns) <= time_of_steps(kFarSteps, core);
}

void TimesliceOrder::add(Timeslice timeslice, Losses& losses) {
  if (length_of(timeslice.core) == 0) {
    timeless_.push_back(std::move(timeslice));
  } else if (is_repeat(timeslice)) {
    ++losses.timeslices_repeated;
  } else {
    const std::uint64_t bytes = memory_of(timeslice);
    judge({std::move(timeslice), bytes}, losses);
  }
}

bool TimesliceOrder::is_repeat(const Timeslice& timeslice) {
  const auto [digest, is_new] = digests_.insert(digest_of(timeslice));
  if (!is_new) return true;
  digests_by_age_.push_back(*digest);
  if (digests_by_age_.size() > kRememberedDigests) {
    digests_.erase(digests_by_age_.front());
    digests_by_age_.pop_front();
  }
  return false;
}

TimeRange TimesliceOrder::corrected_core(const Timeslice& timeslice) const { return moved(timeslice.core, offset_ns_); }

bool TimesliceOrder::is_free(TimeRange core) const {
  if (last_taken_ && core.begin_ns < last_taken_->core.end_ns) return false;
  const auto next = held_.lower_bound(core.end_ns);
  return next == held_.begin() || std::prev(next)->second.timeslice.core.end_ns <= core.begin_ns;
}

void TimesliceOrder::judge(Waiting arrival, Losses& losses) {
  const TimeRange core = corrected_core(arrival.timeslice);
  if (!clock_ || !clock_->agrees_with(arrival.timeslice, core) || !is_free(core)) {
    suspects_.push_back(std::move(arrival));
    if (suspects_.size() >= kSuspectsForAJump) decide(losses);
    return;
  }
  clock_ = {arrival.timeslice.index, core};
  hold(std::move(arrival), core, losses);
  for (Waiting& suspect : std::exchange(suspects_, {})) place_lone_suspect(std::move(suspect), losses);
}

void TimesliceOrder::place_lone_suspect(Waiting suspect, Losses& losses) {
  const Clock& clock = clock_.value();
  Timeslice& timeslice = suspect.timeslice;
  const TimeRange stamped = corrected_core(timeslice);
  const std::int64_t apart_ns = stamped.begin_ns - clock.core.begin_ns;
  const std::optional<TimeRange> expected = clock.expected_core(timeslice);
  const bool is_earlier = clock.steps_to(timeslice) < 0;
  const bool has_likely_time = is_free(stamped) && std::abs(apart_ns) <= time_of_steps(kFarSteps, stamped);
  // It may lie beyond a pause that has no timeslices.
  if (has_likely_time && expected && is_earlier == (apart_ns < 0)) return hold(std::move(suspect), stamped, losses);
  if (expected && is_earlier && is_free(*expected)) return hold(std::move(suspect), *expected, losses);
  if (!has_likely_time) {
    ++losses.records_out_of_order;
    return;
  }
  timeslice.index = clock.index + static_cast<std::uint64_t>(apart_ns / length_of(stamped));
  hold(std::move(suspect), stamped, losses);
}

void TimesliceOrder::decide(Losses& losses) {
  Waiting suspect = std::move(suspects_.front());
  suspects_.erase(suspects_.begin());
  if (const auto core = clock_ ? core_after_jump(suspect.timeslice) : core_of_first(suspect.timeslice)) {
    clock_ = {suspect.timeslice.index, *core};
    hold(std::move(suspect), *core, losses);
  } else {
    ++losses.records_out_of_order;
  }
  for (Waiting& follower : std::exchange(suspects_, {})) judge(std::move(follower), losses);
}

/// The two behind it outvote it if they agree with each other.
std::optional<TimeRange> TimesliceOrder::core_of_first(const Timeslice& first) const {
  if (suspects_.size() < 2) return first.core;
  const Clock second{suspects_[0].timeslice.index, suspects_[0].timeslice.core};
  const Timeslice& third = suspects_[1].timeslice;
  if (second.agrees_with(first, first.core) || !second.agrees_with(third, third.core)) return first.core;
  // A pause may follow it, but none of a day.
  constexpr std::int64_t kLongestPauseNs = std::int64_t{86'400} * 1'000'000'000;
  const std::int64_t pause_ns = second.core.begin_ns - first.core.end_ns;
  if (pause_ns >= 0 && pause_ns < kLongestPauseNs) return first.core;
  const std::optional<TimeRange> expected = second.expected_core(first);
  return expected && second.steps_to(first) > 0 ? first.core : expected;
}

std::optional<TimeRange> TimesliceOrder::core_after_jump(const Timeslice& suspect) {
  const Clock& clock = clock_.value();
  const std::int64_t steps = clock.steps_to(suspect);
  const std::int64_t latest_ns =
      held_.empty() ? last_taken_.value().core.end_ns : held_.rbegin()->second.timeslice.core.end_ns;
  if (suspect.core.begin_ns >= latest_ns) offset_ns_ = 0;
  const TimeRange stamped = corrected_core(suspect);
  const bool has_stepped_back = suspect.has_index && steps > 0 && stamped.begin_ns < clock.core.begin_ns;
  if (is_free(stamped) && !has_stepped_back) return stamped;

  const Clock own{suspect.index, suspect.core};
  const auto confirms = [&](const Waiting& next) { return own.agrees_with(next.timeslice, next.timeslice.core); };
  if (!(suspect.has_index && steps == 1) && std::ranges::none_of(suspects_, confirms)) return std::nullopt;
  // Its time has passed, so the run goes on from where it is.
  const std::int64_t missing_ns = steps > 1 && steps <= kFarSteps ? time_of_steps(steps - 1, suspect.core) : 0;
  offset_ns_ = latest_ns + missing_ns - suspect.core.begin_ns;
  const TimeRange core = corrected_core(suspect);
  return is_free(core) ? std::optional(core) : std::nullopt;
}

void TimesliceOrder::hold(Waiting waiting, TimeRange core, Losses& losses) {
  if (core != waiting.timeslice.core) {
    restamp(waiting.timeslice, core);
    ++losses.timeslices_restamped;
  }
  bytes_ += waiting.bytes;
  held_.emplace(core.begin_ns, std::move(waiting));
}

void TimesliceOrder::limit_waiting(double seconds, Losses& losses) {
  longest_wait_s_ = seconds;
  // A single suspect waits on, since only the next timeslice can tell what is wrong.
  while (suspects_.size() > (clock_ ? 1 : 0) && suspects_.front().since.seconds() >= seconds) decide(losses);
}

void TimesliceOrder::finish(Losses& losses) {
  finished_ = true;
  while (!suspects_.empty()) decide(losses);
}

std::optional<Timeslice> TimesliceOrder::take(bool ends_gap) {
  if (!timeless_.empty()) {
    Timeslice first = std::move(timeless_.front());
    timeless_.pop_front();
    return first;
  }
  if (held_.empty()) return std::nullopt;
  const Waiting& first = held_.begin()->second;
  const Timeslice& timeslice = first.timeslice;
  const bool is_next = (timeslice.has_index &&
                        (last_taken_ ? timeslice.index == last_taken_->index + stride_ : timeslice.index < stride_)) ||
                       (last_taken_ && timeslice.core.begin_ns == last_taken_->core.end_ns);
  // However large the timeslices are, two neighbours may come in the wrong order.
  const bool is_full = bytes_ > most_bytes_ && held_.size() > 1;
  const bool is_overdue = longest_wait_s_ && first.since.seconds() >= *longest_wait_s_;
  if (!is_next && !is_full && !is_overdue && !finished_ && !ends_gap) return std::nullopt;
  last_taken_ = {timeslice.index, timeslice.core};
  bytes_ -= first.bytes;
  return std::move(held_.extract(held_.begin()).mapped().timeslice);
}

}  // namespace fles::io::flesnet
