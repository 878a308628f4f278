#include "scheduler/pool.hpp"

#include <algorithm>

namespace fles::scheduler {
namespace {

/// The weight of the latest slice in a member's speed.
constexpr double kRecency = 0.25;
/// How many members are asked for room. The first ones are the least busy, so they are the likeliest to have it.
constexpr int kMostCandidates = 8;

}  // namespace

void Pool::add(Id id, Credit credit, std::size_t sub_farm) {
  if (sub_farm >= groups_.size()) groups_.resize(sub_farm + 1);
  enter(id, members_[id] = {.account = {credit}, .sub_farm = sub_farm, .turn = ++turn_});
}

void Pool::remove(Id id) {
  withdraw(id);
  members_.erase(id);
}

void Pool::set_state(Id id, State state) {
  Member& member = withdraw(id);
  member.state = state;
  enter(id, member);
}

void Pool::charge(Id id, std::uint64_t slice, std::uint64_t bytes) {
  Member& member = withdraw(id);
  if (const auto [held, is_new] = member.bytes_by_slice.try_emplace(slice, bytes); is_new) {
    member.turn = ++turn_;
  } else {
    member.account.refund(held->second);
    held->second = bytes;
  }
  member.account.charge(bytes);
  enter(id, member);
}

void Pool::refund(Id id, std::uint64_t slice) {
  Member& member = withdraw(id);
  member.account.refund(member.bytes_by_slice.at(slice));
  member.bytes_by_slice.erase(slice);
  enter(id, member);
}

void Pool::measure(Id id, std::uint64_t hits, double since, double now) {
  Member& member = withdraw(id);
  const double latest = (now - std::max(since, member.finished_at)) / static_cast<double>(hits + 1);
  for (double* mean : {&member.seconds_per_hit, &seconds_per_hit_})
    *mean += (latest - *mean) * (*mean == 0 ? 1 : kRecency);
  member.finished_at = now;
  enter(id, member);
}

std::optional<Id> Pool::best(std::size_t sub_farm, std::uint64_t bytes, const Filter& wanted) const {
  if (sub_farm >= groups_.size()) return std::nullopt;
  int asked = 0;
  for (const auto& [full, used, speed, turn, id] : groups_[sub_farm].open) {
    if (full || ++asked > kMostCandidates) break;
    if (members_.at(id).account.admits(bytes) && (!wanted || wanted(id))) return id;
  }
  return std::nullopt;
}

std::optional<Id> Pool::least_busy(const Filter& wanted) const {
  std::optional<Rank> least;
  for (const Group& group : groups_) {
    const auto first =
        std::ranges::find_if(group.open, [&](const Rank& rank) { return !wanted || wanted(std::get<4>(rank)); });
    if (first != group.open.end() && (!least || *first < *least)) least = *first;
  }
  return least ? std::optional(std::get<4>(*least)) : std::nullopt;
}

double Pool::need_of(Id id, std::uint64_t hits) const {
  const double own = members_.at(id).seconds_per_hit;
  return (own > 0 ? own : seconds_per_hit_) * static_cast<double>(hits + 1);
}

const Pool::Member* Pool::find(Id id) const {
  const auto found = members_.find(id);
  return found == members_.end() ? nullptr : &found->second;
}

Pool::SubFarm Pool::sub_farm(std::size_t index) const {
  return index < groups_.size() ? groups_[index].totals : SubFarm{};
}

Pool::Rank Pool::rank_of(Id id, const Member& member) {
  const Account& account = member.account;
  return {!account.admits(0), account.used.slots, member.seconds_per_hit, member.turn, id};
}

Pool::Member& Pool::withdraw(Id id) {
  Member& member = members_.at(id);
  Group& group = groups_[member.sub_farm];
  const std::size_t slots = member.state == State::kDraining ? 0 : member.account.offered.slots;
  slots_ -= slots;
  group.totals.slots -= slots;
  group.totals.slices -= member.account.used.slots;
  --group.totals.members;
  if (member.state == State::kOpen) group.open.erase(rank_of(id, member));
  return member;
}

void Pool::enter(Id id, const Member& member) {
  Group& group = groups_[member.sub_farm];
  const std::size_t slots = member.state == State::kDraining ? 0 : member.account.offered.slots;
  slots_ += slots;
  group.totals.slots += slots;
  group.totals.slices += member.account.used.slots;
  ++group.totals.members;
  if (member.state == State::kOpen) group.open.insert(rank_of(id, member));
}

}  // namespace fles::scheduler
