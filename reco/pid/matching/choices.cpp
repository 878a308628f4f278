#include "reco/pid/matching/choices.hpp"

#include <algorithm>
#include <utility>

namespace fles::downstream {

void Choices::start_section(std::size_t tracks, const FollowCuts& cuts) {
  cuts_ = cuts;
  choices_.clear();
  latest_.assign(tracks, kNone);
  winners_.assign(tracks, kNone);
}

void Choices::settle(std::span<const int> tracks) {
  const auto worse = [](const Bid& a, const Bid& b) {
    return a.value != b.value ? a.value < b.value : a.track > b.track;
  };
  queue_.clear();
  for (const int track : tracks) {
    const Bid bid = best_bid(track);
    if (bid.choice == kNone) continue;
    // Most tracks are alone with their hits, and need not wait for their turn.
    if (is_contested(bid.choice)) {
      queue_.push_back(bid);
    } else {
      accept(bid);
    }
  }
  // Values only fall as hits are taken, so it is enough to renew a bid when it comes up.
  std::ranges::make_heap(queue_, worse);
  while (!queue_.empty()) {
    std::ranges::pop_heap(queue_, worse);
    const Bid bid = best_bid(queue_.back().track);
    if (bid.choice != kNone && bid.value < queue_.back().value) {
      queue_.back() = bid;
      std::ranges::push_heap(queue_, worse);
      continue;
    }
    queue_.pop_back();
    if (bid.choice != kNone) accept(bid);
  }
}

void Choices::release(int track) {
  for (int c = std::exchange(winners_[track], kNone); c != kNone; c = choices_[c].before)
    --claims_[choices_[c].row].winners;
}

Choices::Bid Choices::best_bid(int track) const {
  Bid best{cuts_.min_score, track, kNone};
  for (int number = latest_[track]; number != kNone; number = choices_[number].rival) {
    const Choice& choice = choices_[number];
    float value = choice.score - static_cast<float>(choice.missed) * cuts_.hole_penalty;
    if (!(value > best.value)) continue;
    float shared = 0;
    for (int c = number; c != kNone; c = choices_[c].before) shared += is_taken(choices_[c].row) ? 1 : 0;
    value -= shared * settings_.shared_penalty;
    if (value > best.value && shared <= settings_.max_shared * static_cast<float>(choice.hits))
      best = {value, track, number};
  }
  return best;
}

bool Choices::is_contested(int choice) const {
  bool contested = false;
  for (int c = choice; c != kNone; c = choices_[c].before) contested |= claims_[choices_[c].row].contested;
  return contested;
}

void Choices::accept(const Bid& bid) {
  winners_[bid.track] = bid.choice;
  for (int c = bid.choice; c != kNone; c = choices_[c].before) ++claims_[choices_[c].row].winners;
}

}  // namespace fles::downstream
