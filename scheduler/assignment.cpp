// The part of the policy that cuts slices and chooses their builders and workers.

#include <algorithm>
#include <limits>

#include "scheduler/policy.hpp"

namespace fles::scheduler {
namespace {

/// Without a store, the records of dropped slices wait here. Beyond so many, the sources overflow instead.
constexpr std::size_t kMostDropped = 4096;
/// A slice is late when it has taken this many times what a worker needs.
constexpr double kLateness = 4;
constexpr std::size_t kMostAttemptsAtOnce = 3;

}  // namespace

std::size_t Policy::sub_farm_named(const std::string& name) {
  const auto [entry, is_new] = sub_farm_numbers_.try_emplace(name, sub_farms_.size());
  if (is_new) sub_farms_.emplace_back();
  return entry->second;
}

bool Policy::wants_slice() const {
  return !paused_ && workers_.slots() > 0 && open_.size() - dropped_ - set_back_ < workers_.slots() + builders_.size();
}

void Policy::cut_slices() {
  while (dropped_ < kMostDropped) {
    Reason fate = Reason::kNone;
    if (course_ == Course::kStopping) {
      fate = Reason::kStopped;
    } else if (!wants_slice()) {
      if (!plan_.backlog_hits || slicer_.backlog_hits() <= *plan_.backlog_hits) return;
      fate = paused_ ? Reason::kPaused : Reason::kOverload;
    }
    if (plan_.backlog_hits && fate == Reason::kNone && now_ - cut_at_ >= plan_.timing.fill_s) slicer_.close_early();
    const std::optional<Slice> slice = slicer_.cut(target_hits_ > 0 ? target_hits_ : plan_.backlog_hits.value_or(1));
    if (!slice) return;
    cut_at_ = now_;
    OpenSlice& open =
        open_.emplace(slice->number, OpenSlice{*slice, slice->hits * plan_.bytes_per_hit, now_}).first->second;
    inherit_failures(open);
    if (slice->torn) fate = Reason::kSourceLoss;
    if (fate == Reason::kNone) {
      requeue(open);
    } else {
      drop(open, fate);
    }
  }
}

void Policy::inherit_failures(OpenSlice& open) {
  const TimeRange own = open.slice.core;
  for (const auto& [core, failures, attempts] : inherited_) {
    if (core.begin_ns >= own.end_ns || own.begin_ns >= core.end_ns) continue;
    open.failures = std::max(open.failures, failures);
    open.attempts = std::max(open.attempts, attempts);
  }
  std::erase_if(inherited_, [&](const Handover::Failures& each) { return each.core.end_ns <= own.end_ns; });
}

void Policy::assign_builders() {
  while (!unbuilt_.empty()) {
    OpenSlice& open = open_.at(*unbuilt_.begin());
    open.builder = choose_builder(open.bytes, open.slow_builder);
    if (!open.builder && open.slow_builder) open.builder = choose_builder(open.bytes, std::nullopt);
    if (!open.builder) return;
    builders_.charge(*open.builder, open.slice.number, open.bytes);
    ++sub_farms_[builders_.at(*open.builder).sub_farm].building;
    open.building_since = now_;
    do_without_excused(open.slice);
    enqueue(open, nullptr);
    press(open);
  }
}

std::optional<Id> Policy::choose_builder(std::uint64_t bytes, std::optional<Id> shunned) const {
  const auto is_fresh = [&](Id builder) { return builder != shunned; };
  std::optional<Id> chosen;
  double least_load = 0;
  for (std::size_t sub_farm = 0; sub_farm < sub_farms_.size(); ++sub_farm) {
    const auto slots = static_cast<double>(workers_.sub_farm(sub_farm).slots);
    const double load =
        slots > 0 ? static_cast<double>(load_of(sub_farm) + 1) / slots : std::numeric_limits<double>::max();
    if (chosen && load >= least_load) continue;
    if (const std::optional<Id> builder = builders_.best(sub_farm, bytes, is_fresh)) {
      chosen = builder;
      least_load = load;
    }
  }
  return chosen;
}

std::size_t Policy::load_of(std::size_t sub_farm) const {
  return sub_farms_[sub_farm].building + sub_farms_[sub_farm].built.size() + workers_.sub_farm(sub_farm).slices;
}

void Policy::assign_suspects() {
  const auto is_idle = [this](Id worker) { return workers_.at(worker).account.used.slots == 0; };
  while (!suspects_.empty()) {
    OpenSlice& open = open_.at(*suspects_.begin());
    // The fault may have been the worker's, even if it has been restarted since.
    const auto is_another = [&](Id worker) {
      return worker != open.last_worker || workers_.slots() == workers_.at(worker).account.offered.slots;
    };
    const auto empty =
        std::ranges::find_if(clearing_, [&](Id worker) { return is_idle(worker) && is_another(worker); });
    if (empty != clearing_.end()) {
      start_attempt(open, *empty, true);
      clearing_.erase(empty);
      continue;
    }
    const std::optional<Id> worker = workers_.least_busy(is_another);
    if (!worker || (!is_idle(*worker) && clearing_.size() >= suspects_.size() + more_clearing_)) return;
    workers_.set_state(*worker, Pool::State::kReserved);
    clearing_.insert(*worker);
  }
  for (const Id worker : clearing_) workers_.set_state(worker, Pool::State::kOpen);
  clearing_.clear();
  more_clearing_ = 0;
}

void Policy::assign_workers() {
  for (std::size_t home = 0; home < sub_farms_.size(); ++home) {
    serve(sub_farms_[home].built, home, sub_farms_[home].built.size());
  }
  // What is left belongs to a sub-farm that is full. It goes where workers have room that nothing else will fill.
  std::size_t home = 0;
  for (std::size_t host = 0; host < sub_farms_.size(); ++host) {
    const std::size_t slots = workers_.sub_farm(host).slots;
    while (home < sub_farms_.size() && load_of(host) < slots) {
      Queue& queue = sub_farms_[home].built;
      serve(queue, host, slots - load_of(host));
      if (!queue.empty()) break;
      ++home;
    }
  }
}

void Policy::serve(Queue& queue, std::size_t sub_farm, std::size_t most) {
  for (; most > 0 && !queue.empty(); --most) {
    OpenSlice& open = open_.at(*queue.begin());
    const std::optional<Id> worker = workers_.best(sub_farm, open.bytes, [&](Id id) { return !open.runs_on(id); });
    if (worker) {
      start_attempt(open, *worker);
    } else if (!open.running.empty() && workers_.best(sub_farm, open.bytes)) {
      // Only a worker that has it already has room. It must not hold up the rest, and the next sweep brings it back.
      enqueue(open, nullptr);
    } else {
      return;
    }
  }
}

void Policy::back_up(OpenSlice& open) {
  const Attempt& latest = open.running.back();
  const double age = now_ - latest.since;
  if (open.failures > 0 || open.running.size() >= kMostAttemptsAtOnce || age < plan_.timing.backup_s) return;
  const double usual =
      workers_.at(latest.worker).account.offered.slots * workers_.need_of(latest.worker, open.slice.hits);
  const bool is_overdue = age >= std::max(plan_.timing.overdue_s, kLateness * usual);
  const std::optional<Id> other = workers_.least_busy([&](Id worker) { return !open.runs_on(worker); });
  if (!other) return;
  const Pool::Member& helper = workers_.at(*other);
  const double need = workers_.need_of(*other, open.slice.hits);
  const bool is_quicker = helper.account.used.slots == 0 && need > 0 && age >= kLateness * need;
  if (is_quicker || (is_overdue && helper.account.admits(open.bytes))) {
    start_attempt(open, *other);
  } else if (is_overdue) {
    // All workers are full, so it queues for the next free slot.
    enqueue(open, &sub_farms_[helper.sub_farm].built);
  }
}

void Policy::start_attempt(OpenSlice& open, Id worker, bool alone) {
  workers_.charge(worker, open.slice.number, open.bytes);
  open.running.push_back({worker, ++open.attempts, now_, alone});
  open.last_worker = worker;
  enqueue(open, nullptr);
  open.repeat_s = plan_.timing.repeat_s;
  open.repeat_at = now_ + open.repeat_s;
  if (find_store(open))
    orders_.emplace_back(ProcessOrder{worker, *open.builder, open.slice, open.attempts, open.store.value()});
}

}  // namespace fles::scheduler
