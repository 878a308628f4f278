#include "scheduler/ledger.hpp"

#include <iterator>
#include <numeric>
#include <stdexcept>
#include <string>

namespace fles::scheduler {
namespace {

bool may_follow(const Stretch& earlier, const Stretch& later) {
  if (earlier.end == later.first) return earlier.span.end_ns == later.span.begin_ns;
  return earlier.end < later.first && earlier.span.end_ns < later.span.begin_ns;
}

}  // namespace

void Tally::count(const Entry& entry) {
  ++by_reason.at(static_cast<std::size_t>(entry.reason));
  if (entry.attempt > 1) ++retried;
}

Tally& Tally::operator+=(const Tally& other) {
  for (std::size_t reason = 0; reason < kReasons; ++reason) by_reason[reason] += other.by_reason[reason];
  retried += other.retried;
  return *this;
}

std::uint64_t Tally::of(Outcome outcome) const {
  std::uint64_t sum = 0;
  for (std::size_t reason = 0; reason < kReasons; ++reason) {
    if (outcome_of(static_cast<Reason>(reason)) == outcome) sum += by_reason[reason];
  }
  return sum;
}

std::uint64_t Tally::slices() const { return std::accumulate(by_reason.begin(), by_reason.end(), std::uint64_t{0}); }

Holdings::Holdings(Watermark settled, const std::vector<Entry>& entries, const Tally& tally)
    : settled_(settled), tally_(tally) {
  for (const Entry& entry : entries) entries_.emplace(entry.slice, entry);
}

void Holdings::add(const Entry& entry, Watermark settled) {
  tally_.count(entry);
  entries_.emplace(entry.slice, entry);
  if (settled.slices > settled_.slices) settled_ = settled;
  entries_.erase(entries_.begin(), entries_.lower_bound(settled_.slices));
}

Ledger::Ledger(const std::vector<Holdings>& stores) {
  Watermark settled;
  for (const Holdings& store : stores) {
    if (store.settled().slices > settled.slices) settled = store.settled();
  }
  if (settled.slices > 0) insert({0, settled.slices, {kStartOfTime, settled.until_ns}});
  std::uint64_t expected = settled.slices;
  std::string empty;
  for (std::size_t id = 0; id < stores.size(); ++id) {
    for (const auto& [slice, entry] : stores[id].entries()) {
      if (slice < settled.slices) continue;
      insert({slice, slice + 1, entry.span});
      ++expected;
    }
    tally_ += stores[id].tally();
    if (stores[id].tally().slices() == 0) empty += "; store " + std::to_string(id) + " has none";
  }
  if (tally_.slices() != expected) {
    throw std::invalid_argument("the stores have " + std::to_string(tally_.slices()) + " of the " +
                                std::to_string(expected) + " slices that they have acknowledged" + empty);
  }
}

Stretch Ledger::settle(const Entry& entry) {
  const Stretch around = insert({entry.slice, entry.slice + 1, entry.span});
  tally_.count(entry);
  return around;
}

Stretch Ledger::insert(Stretch stretch) {
  auto next = stretches_.lower_bound(stretch.first);
  const Stretch before =
      next == stretches_.begin() ? Stretch{0, 0, {kStartOfTime, kStartOfTime}} : std::prev(next)->second;
  if (stretch.span.begin_ns >= stretch.span.end_ns || !may_follow(before, stretch) ||
      (next != stretches_.end() && !may_follow(stretch, next->second))) {
    throw std::invalid_argument("slice " + std::to_string(stretch.first) +
                                " is in the ledger twice, or does not fit between its neighbours");
  }
  if (next != stretches_.end() && next->first == stretch.end) {
    stretch.end = next->second.end;
    stretch.span.end_ns = next->second.span.end_ns;
    stretches_.erase(next);
  }
  if (before.end == stretch.first) {
    stretch.first = before.first;
    stretch.span.begin_ns = before.span.begin_ns;
  }
  return stretches_[stretch.first] = stretch;
}

bool Ledger::holds(std::uint64_t slice) const {
  const auto next = stretches_.upper_bound(slice);
  return next != stretches_.begin() && std::prev(next)->second.end > slice;
}

Watermark Ledger::watermark() const {
  if (!holds(0)) return {};
  const Stretch& first = stretches_.begin()->second;
  return {first.end, first.span.end_ns};
}

std::vector<Stretch> Ledger::stretches() const {
  std::vector<Stretch> all;
  all.reserve(stretches_.size());
  for (const auto& [first, stretch] : stretches_) all.push_back(stretch);
  return all;
}

}  // namespace fles::scheduler
