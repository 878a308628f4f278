#include "scheduler/policy.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace fles::scheduler {
namespace {

constexpr double kSweepsPerPeriod = 4;
/// The longest wait between two repeats, in units of the first.
constexpr double kMostBackoff = 8;

std::vector<std::uint64_t> slices_of(const Pool::Member& member) {
  std::vector<std::uint64_t> slices;
  slices.reserve(member.bytes_by_slice.size());
  for (const auto& [slice, bytes] : member.bytes_by_slice) slices.push_back(slice);
  return slices;
}

}  // namespace

Policy::Policy(const Plan& plan, Ledger ledger, double now, Handover handover)
    : plan_(plan),
      now_(now),
      sweep_at_(now),
      ledger_(std::move(ledger)),
      slicer_(plan, ledger_.stretches()),
      intake_(plan, slicer_, ledger_, now),
      store_present_(plan.stores),
      paused_(handover.paused),
      course_(handover.course),
      inherited_(std::move(handover.failures)),
      cut_at_(now) {
  if (course_ != Course::kRunning) slicer_.end_at(handover.end_window);
  if (course_ == Course::kStopping) intake_.abandon();
}

Handover Policy::handover() const {
  Handover handover{paused_, course_, slicer_.end_window(), inherited_};
  for (const auto& [number, open] : open_) {
    if (open.failures > 0) handover.failures.push_back({open.slice.core, open.failures, open.attempts});
  }
  return handover;
}

void Policy::advance(double now) { now_ = std::max(now_, now); }

void Policy::source_joined(Id source) {
  intake_.joined(source, now_);
  for (auto& [number, open] : open_) {
    if (open.builder && !open.built) press(open);
  }
}

void Policy::builder_joined(Id builder, Credit credit, const std::string& sub_farm) {
  builder_lost(builder);
  builders_.add(builder, credit, sub_farm_named(sub_farm));
}

void Policy::builder_lost(Id builder) {
  const Pool::Member* member = builders_.find(builder);
  if (member == nullptr) return;
  for (const std::uint64_t slice : slices_of(*member)) {
    // Its workers go on: they may have the hits already, and are otherwise told of the next builder.
    OpenSlice& open = open_.at(slice);
    take_from_builder(open);
    requeue(open);
    if (course_ == Course::kStopping) drop(open, Reason::kStopped);
  }
  builders_.remove(builder);
}

void Policy::worker_joined(Id worker, Credit credit, std::uint64_t preferred_hits, const std::string& sub_farm) {
  worker_left(worker);
  workers_.add(worker, credit, sub_farm_named(sub_farm));
  target_hits_ = std::max({target_hits_, preferred_hits, std::uint64_t{1}});
}

void Policy::remove_worker(Id worker, bool died) {
  const Pool::Member* member = workers_.find(worker);
  if (member == nullptr) return;
  const std::vector<std::uint64_t> slices = slices_of(*member);
  // A draining worker must not be dismissed on the way.
  workers_.set_state(worker, Pool::State::kReserved);
  for (const std::uint64_t slice : slices) {
    give_up(open_.at(slice), worker, died ? std::optional(Reason::kWorkerDied) : std::nullopt);
  }
  clearing_.erase(worker);
  workers_.remove(worker);
}

void Policy::store_joined(Id store) {
  store_present_.at(store) = true;
  for (auto& [number, open] : open_) {
    if (open.store.value_or(store) != store) continue;
    if (open.set_back) {
      take_up(open);
      requeue(open);
    }
    for (Attempt& attempt : open.running) attempt.since = now_;
    press(open);
  }
  set_back_slices_of_lost_stores();
}

void Policy::store_lost(Id store) {
  store_present_.at(store) = false;
  set_back_slices_of_lost_stores();
}

void Policy::set_back_slices_of_lost_stores() {
  // Without any store, their credit would serve nobody.
  if (std::ranges::count(store_present_, true) == 0) return;
  for (auto& [number, open] : open_) {
    if (!open.store || store_present_[*open.store] || open.dropped() || open.set_back) continue;
    withdraw(open);
    open.set_back = open.was_released = true;
    ++set_back_;
  }
}

void Policy::take_up(OpenSlice& open) {
  if (std::exchange(open.set_back, false)) --set_back_;
}

bool Policy::built(Id builder, std::uint64_t slice, std::uint64_t bytes, Sources missing) {
  OpenSlice* open = find(slice);
  if (open == nullptr || open->builder != builder || open->built) return false;
  open->built = true;
  open->bytes = bytes;
  open->slice.missing = std::move(missing);
  --sub_farms_[builders_.at(builder).sub_farm].building;
  builders_.charge(builder, slice, bytes);
  const Slice& whole = open->slice;
  if (!whole.missing.empty() && whole.missing.size() >= (whole.only ? whole.only->size() : plan_.sources)) {
    drop(*open, Reason::kSourceLoss);
  } else {
    requeue(*open);
    press(*open);
  }
  return true;
}

bool Policy::failed(Id worker, std::uint64_t slice, std::uint32_t attempt) {
  OpenSlice* open = find(slice);
  const auto is_it = [&](const Attempt& each) { return each.worker == worker && each.number == attempt; };
  if (open == nullptr || std::ranges::none_of(open->running, is_it)) return false;
  give_up(*open, worker, Reason::kWorkerError);
  return true;
}

std::optional<double> Policy::committed(std::uint64_t slice, std::uint32_t attempt, Reason reason) {
  OpenSlice* open = find(slice);
  if (open == nullptr || attempt > open->attempts) return std::nullopt;
  if (reason == Reason::kNone ? attempt == 0 : open->abandoned == Reason::kNone) return std::nullopt;
  for (const Attempt& each : std::vector(open->running)) {
    // One that was overtaken is at least this slow.
    if (each.number <= attempt) workers_.measure(each.worker, open->slice.hits, each.since, now_);
    if (each.number == attempt) end_attempt(*open, each.worker);
  }
  withdraw(*open);
  take_up(*open);
  intake_.release(ledger_.settle({slice, open->slice.span(), reason, attempt}));
  if (open->dropped()) --dropped_;
  const double latency = now_ - open->cut_at;
  open_.erase(slice);
  return latency;
}

void Policy::pause() {
  paused_ = true;
  ++handover_version_;
}

void Policy::resume() {
  paused_ = false;
  ++handover_version_;
}

void Policy::drain() {
  ++handover_version_;
  if (course_ != Course::kRunning) return;
  course_ = Course::kDraining;
  paused_ = false;
  slicer_.end(plan_.backlog_hits.has_value());
}

void Policy::stop() {
  drain();
  course_ = Course::kStopping;
  intake_.abandon();
  for (auto& [number, open] : open_) {
    if (open.abandoned == Reason::kNone || !open.built) drop(open, Reason::kStopped);
  }
}

bool Policy::drain_worker(Id worker) {
  if (workers_.find(worker) == nullptr) return false;
  clearing_.erase(worker);
  workers_.set_state(worker, Pool::State::kDraining);
  if (workers_.at(worker).account.used.slots == 0) {
    workers_.remove(worker);
    orders_.emplace_back(DismissOrder{worker});
  }
  return true;
}

std::vector<Order> Policy::take_orders() {
  const bool sweeps = now_ >= sweep_at_;
  if (sweeps) {
    sweep_at_ = now_ + std::min(plan_.timing.repeat_s, plan_.timing.backup_s) / kSweepsPerPeriod;
    intake_.check(now_);
  }
  cut_slices();
  assign_builders();
  assign_suspects();
  assign_workers();
  if (sweeps) sweep();
  intake_.give_orders(wants_slice() && !slicer_.exhausted(), now_, orders_);
  return std::exchange(orders_, {});
}

Policy::Depths Policy::depths() const {
  Depths depths;
  for (const auto& [number, open] : open_) {
    if (open.abandoned != Reason::kNone) {
      ++depths.abandoned;
    } else if (!open.built) {
      ++(open.builder ? depths.building : depths.builder);
    } else {
      ++(open.running.empty() ? depths.worker : depths.processing);
    }
  }
  return depths;
}

std::optional<std::pair<Slice, Id>> Policy::latest_whole_slice() const {
  for (const OpenSlice& open : std::views::reverse(std::views::values(open_))) {
    const auto spoils = [&](const Loss& loss) { return loss.is_skipped() && loss.within(open.slice.core); };
    if (open.built && open.builder && open.slice.missing.empty() && std::ranges::none_of(open.slice.losses, spoils))
      return std::pair(open.slice, *open.builder);
  }
  return std::nullopt;
}

Policy::OpenSlice* Policy::find(std::uint64_t slice) {
  const auto found = open_.find(slice);
  return found == open_.end() ? nullptr : &found->second;
}

void Policy::give_up(OpenSlice& open, Id worker, std::optional<Reason> failure) {
  const bool was_alone = std::ranges::find(open.running, worker, &Attempt::worker)->alone;
  end_attempt(open, worker);
  if (failure) {
    ++handover_version_;
    open.last_worker = worker;
    // A death in company may have been another slice's doing.
    const bool is_proven = was_alone || failure == Reason::kWorkerError;
    if (++open.failures >= plan_.tries && is_proven && open.running.empty()) {
      open.abandoned = *failure;
      press(open);
    }
  }
  requeue(open);
}

void Policy::end_attempt(OpenSlice& open, Id worker) {
  const auto attempt = std::ranges::find(open.running, worker, &Attempt::worker);
  const bool was_alone = attempt->alone;
  open.running.erase(attempt);
  workers_.refund(worker, open.slice.number);
  if (workers_.at(worker).state == Pool::State::kDraining) {
    drain_worker(worker);
  } else if (was_alone) {
    workers_.set_state(worker, Pool::State::kOpen);
  }
}

void Policy::take_from_builder(OpenSlice& open) {
  if (!open.builder) return;
  if (!open.built) --sub_farms_[builders_.at(*open.builder).sub_farm].building;
  builders_.refund(*open.builder, open.slice.number);
  open.builder.reset();
  open.built = false;
}

void Policy::withdraw(OpenSlice& open) {
  while (!open.running.empty()) {
    orders_.emplace_back(CancelOrder{open.running.back().worker, open.slice.number});
    end_attempt(open, open.running.back().worker);
  }
  if (open.builder) orders_.emplace_back(ReleaseOrder{*open.builder, open.slice.number});
  take_from_builder(open);
  enqueue(open, nullptr);
}

void Policy::drop(OpenSlice& open, Reason reason) {
  if (open.dropped()) return;
  withdraw(open);
  take_up(open);
  open.abandoned = reason;
  ++dropped_;
  press(open);
}

void Policy::requeue(OpenSlice& open) {
  Queue* queue = nullptr;
  if (!open.builder) {
    queue = &unbuilt_;
  } else if (open.built && open.running.empty() && open.abandoned == Reason::kNone) {
    queue = open.failures > 0 ? &suspects_ : &sub_farms_[builders_.at(*open.builder).sub_farm].built;
  }
  enqueue(open, queue);
}

void Policy::enqueue(OpenSlice& open, Queue* queue) {
  if (open.queue != nullptr) open.queue->erase(open.slice.number);
  open.queue = queue;
  if (queue != nullptr) queue->insert(open.slice.number);
}

bool Policy::find_store(OpenSlice& open) const {
  if (open.store) return store_present_[*open.store];
  const auto present = static_cast<std::uint64_t>(std::ranges::count(store_present_, true));
  if (present == 0) return false;
  std::uint64_t ahead = open.slice.number % present;
  for (Id store = 0; !open.store; ++store) {
    if (store_present_[store] && ahead-- == 0) open.store = store;
  }
  return true;
}

bool Policy::do_without_excused(Slice& slice) const {
  const std::size_t before = slice.missing.size();
  slice.missing.insert(slicer_.excused().begin(), slicer_.excused().end());
  if (slice.only) std::erase_if(slice.missing, [&](Id source) { return !slice.only->contains(source); });
  return slice.missing.size() != before;
}

void Policy::press(OpenSlice& open, bool is_repeat) {
  const double first_s = plan_.timing.repeat_s;
  open.repeat_s = is_repeat ? std::clamp(2 * open.repeat_s, first_s, kMostBackoff * first_s) : first_s;
  open.repeat_at = now_ + open.repeat_s;
  if (open.builder && !open.built) {
    orders_.emplace_back(BuildOrder{*open.builder, open.slice});
  } else if ((!open.dropped() && (!open.built || (open.abandoned == Reason::kNone && open.running.empty()))) ||
             !find_store(open)) {
    return;
  } else if (open.abandoned != Reason::kNone) {
    orders_.emplace_back(
        AbandonOrder{open.builder, open.slice, open.abandoned, open.attempts, open.last_worker, open.store.value()});
  } else {
    for (const Attempt& attempt : open.running) {
      orders_.emplace_back(ProcessOrder{attempt.worker, *open.builder, open.slice, attempt.number, open.store.value()});
    }
  }
}

void Policy::sweep() {
  for (auto& [number, open] : open_) {
    if (open.builder && !open.built) {
      // Each builder gets twice the time of the last, in case it is the sources or the links that are slow.
      if (builders_.size() > 1 && now_ - open.building_since >= std::ldexp(plan_.timing.overdue_s, open.moves)) {
        ++open.moves;
        open.was_released = true;
        open.slow_builder = open.builder;
        orders_.emplace_back(ReleaseOrder{*open.builder, number});
        take_from_builder(open);
        requeue(open);
      } else if (do_without_excused(open.slice)) {
        // It may be waiting for a source that the run has given up since.
        press(open);
      }
    }
    if (open.built && !open.running.empty() && find_store(open)) back_up(open);
    if (now_ < open.repeat_at) continue;
    repeat(open);
  }
}

void Policy::repeat(OpenSlice& open) {
  if (open.queue == &suspects_) ++more_clearing_;
  if (open.queue == &unbuilt_) {
    // Its workers may lack the hits, while the builders are full of slices that wait for those workers.
    withdraw(open);
    requeue(open);
  } else if (open.built && open.was_released) {
    // If the builder has had the slice before, the news or the release may have been of that time.
    Slice slice = open.slice;
    do_without_excused(slice);
    orders_.emplace_back(BuildOrder{*open.builder, slice});
  }
  press(open, true);
}

}  // namespace fles::scheduler
