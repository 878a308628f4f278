#include "scheduler/policy.hpp"

#include <algorithm>
#include <utility>

namespace fles::scheduler {

Policy::Policy(const Plan& plan)
    : plan_(plan), slicer_(plan.grid, plan.sources, plan.slice_ns, plan.digi_halo_ns), granted_hits_(plan.sources) {}

std::size_t Policy::add_builder(Credit credit) {
  builders_.accounts.push_back({credit});
  return builders_.accounts.size() - 1;
}

std::size_t Policy::add_worker(Credit credit, std::uint64_t preferred_hits) {
  workers_.accounts.push_back({credit});
  worker_slots_ += credit.slots;
  target_hits_ = std::max(target_hits_, preferred_hits);
  return workers_.accounts.size() - 1;
}

bool Policy::built(std::uint64_t slice, std::uint64_t bytes) {
  const auto found = open_.find(slice);
  if (found == open_.end() || found->second.stage != Stage::kBuilding) return false;
  OpenSlice& open = found->second;
  Account& builder = builders_.accounts[open.builder];
  builder.refund(open.bytes);
  builder.charge(bytes);
  open.bytes = bytes;
  open.stage = Stage::kBuilt;
  workers_.waiting.push_back(slice);
  return true;
}

bool Policy::committed(std::uint64_t slice, std::uint32_t attempt) {
  const auto found = open_.find(slice);
  if (found == open_.end() || attempt == 0 || attempt > found->second.attempt) return false;
  const OpenSlice& open = found->second;
  builders_.accounts[open.builder].refund(open.bytes);
  workers_.accounts[open.worker].refund(open.bytes);
  // The slices on both sides of the settled stretch still need their halos.
  const TimeRange settled = ledger_.settle(open.slice);
  const std::int64_t halo_ns = plan_.grid.halo_ns + plan_.digi_halo_ns;
  const TimeRange unneeded{settled.begin_ns + halo_ns, settled.end_ns - halo_ns};
  orders_.emplace_back(ReleaseOrder{open.builder, open.slice, unneeded});
  open_.erase(found);
  return true;
}

std::vector<Order> Policy::take_orders() {
  if (!workers_.accounts.empty()) {
    cut_slices();
    assign_builders();
    assign_workers();
    grant_reading();
  }
  return std::exchange(orders_, {});
}

std::optional<std::size_t> Policy::Pool::charge(std::uint64_t bytes) {
  std::optional<std::size_t> best;
  for (std::size_t step = 0; step < accounts.size(); ++step) {
    const std::size_t index = (turn + step) % accounts.size();
    if (accounts[index].admits(bytes) && (!best || accounts[index].used.slots < accounts[*best].used.slots)) {
      best = index;
    }
  }
  if (best) {
    accounts[*best].charge(bytes);
    turn = *best + 1;
  }
  return best;
}

void Policy::cut_slices() {
  while (wants_slice()) {
    const std::optional<Slice> slice = slicer_.cut(target_hits_);
    if (!slice) return;
    open_.emplace(slice->number, OpenSlice{*slice, slice->hits * plan_.bytes_per_hit});
    builders_.waiting.push_back(slice->number);
  }
}

void Policy::assign_builders() {
  for (; !builders_.waiting.empty(); builders_.waiting.pop_front()) {
    OpenSlice& open = open_.at(builders_.waiting.front());
    const std::optional<std::size_t> builder = builders_.charge(open.bytes);
    if (!builder) return;
    open.stage = Stage::kBuilding;
    open.builder = *builder;
    orders_.emplace_back(BuildOrder{open.builder, open.slice});
  }
}

void Policy::assign_workers() {
  for (; !workers_.waiting.empty(); workers_.waiting.pop_front()) {
    OpenSlice& open = open_.at(workers_.waiting.front());
    const std::optional<std::size_t> worker = workers_.charge(open.bytes);
    if (!worker) return;
    open.stage = Stage::kProcessing;
    open.worker = *worker;
    orders_.emplace_back(ProcessOrder{open.worker, open.builder, open.slice, ++open.attempt});
  }
}

void Policy::grant_reading() {
  for (std::size_t source = 0; source < plan_.sources; ++source) {
    // The source that holds up the next slice reads on in any case: one window may exceed the read-ahead.
    const bool holds_up = wants_slice() && slicer_.is_last(source);
    const std::uint64_t from = holds_up ? slicer_.hits_announced(source) : slicer_.hits_sliced(source);
    if (from + plan_.read_ahead_hits > granted_hits_[source]) {
      granted_hits_[source] = from + plan_.read_ahead_hits;
      orders_.emplace_back(ReadOrder{source, granted_hits_[source]});
    }
  }
}

}  // namespace fles::scheduler
