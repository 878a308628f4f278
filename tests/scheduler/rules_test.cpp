// Each rule of the policy, in the smallest farm that shows it.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/policy.hpp"

namespace fles::scheduler {
namespace {

constexpr Credit kRoomy{1000, 1'000'000};

/// Each window is a slice. Builders and the store answer at once; what the workers do is up to the test.
class Rules : public testing::Test {
 protected:
  void begin(const std::vector<std::uint32_t>& worker_slots, Handover handover = {}) {
    policy = std::make_unique<Policy>(plan, Ledger(), now, std::move(handover));
    policy->store_joined(0);
    policy->builder_joined(0, kRoomy);
    for (Id source = 0; source < plan.sources; ++source) policy->source_joined(source);
    for (Id worker = 0; worker < worker_slots.size(); ++worker)
      policy->worker_joined(worker, {worker_slots[worker], 1000}, 1);
  }

  /// A hit in each further window up to `end`.
  void announce(Id source, std::int64_t end, bool is_last = true, std::vector<TimeRange> gaps = {}) {
    const std::int64_t since_ns = policy->slicer().announced_until_ns(source);
    Announcement announcement{since_ns, is_last ? kEndOfTime : 10 * end, {}, std::move(gaps)};
    for (std::int64_t window = std::max<std::int64_t>(since_ns / 10, 0); window < end; ++window) {
      announcement.counts.push_back({window, 1});
    }
    ASSERT_TRUE(policy->announced(source, announcement));
  }

  void wait(double seconds = 0) {
    policy->advance(now += seconds);
    for (std::vector<Order> orders = policy->take_orders(); !orders.empty(); orders = policy->take_orders()) {
      for (const Order& order : orders) std::visit([this](const auto& each) { obey(each); }, order);
    }
  }

  void obey(const BuildOrder& order) { policy->built(order.builder, order.slice.number, 1, order.slice.missing); }
  void obey(const ProcessOrder& order) { held[order.worker][order.slice.number] = last_order = order; }
  void obey(const CancelOrder& order) { held[order.worker].erase(order.slice); }
  void obey(const DismissOrder& order) { dismissed.push_back(order.worker); }
  void obey(const AbandonOrder& order) {
    abandoned.push_back(order);
    EXPECT_TRUE(policy->committed(order.slice.number, order.attempts, order.reason));
  }
  template <class Other>
  void obey(const Other& /*order*/) {}

  /// The worker's oldest slice.
  void finish(Id worker, double seconds = 0) {
    policy->advance(now += seconds);
    const auto [slice, order] = *held.at(worker).begin();
    held[worker].erase(slice);
    EXPECT_TRUE(policy->committed(slice, order.attempt));
    wait();
  }

  void finish_all(Id worker, double seconds_each = 0) {
    while (!held[worker].empty()) finish(worker, seconds_each);
  }

  void kill_and_restart(Id worker) {
    const Credit credit = policy->workers().at(worker).account.offered;
    held.erase(worker);
    policy->worker_died(worker);
    policy->worker_joined(worker, credit, 1);
    wait();
  }

  [[nodiscard]] const Tally& tally() const { return policy->ledger().tally(); }

  Plan plan{.grid = {10, 0}, .slice_ns = 10};
  std::unique_ptr<Policy> policy;
  double now = 0;
  std::map<Id, std::map<std::uint64_t, ProcessOrder>> held;
  ProcessOrder last_order{};
  std::vector<AbandonOrder> abandoned;
  std::vector<Id> dismissed;
};

TEST_F(Rules, EqualWorkersShareTheSlices) {
  begin({2, 2});
  announce(0, 2);
  wait();
  EXPECT_EQ(held[0].size(), 1U);
  EXPECT_EQ(held[1].size(), 1U);
}

TEST_F(Rules, AnOrderWithoutAnAnswerIsRepeated) {
  begin({1});
  announce(0, 1);
  wait();
  held.clear();
  wait(plan.timing.repeat_s / 2);
  EXPECT_TRUE(held.empty());
  wait(plan.timing.repeat_s / 2);
  EXPECT_EQ(held.at(0).at(0).attempt, 1U);
}

TEST_F(Rules, APoisonSliceIsTriedAloneAndSetAsideAndItsNeighboursAreNot) {
  begin({3});
  announce(0, 8);
  wait();
  int deaths = 0;
  while (!policy->finished()) {
    if (held[0].contains(1)) {
      EXPECT_EQ(held[0].size(), ++deaths == 1 ? 3U : 1U);
      kill_and_restart(0);
    } else {
      finish(0);
    }
  }
  EXPECT_EQ(deaths, 3);
  ASSERT_EQ(abandoned.size(), 1U);
  EXPECT_EQ(abandoned[0].slice.number, 1U);
  EXPECT_EQ(abandoned[0].reason, Reason::kWorkerDied);
  EXPECT_EQ(abandoned[0].builder, 0U);
  EXPECT_EQ(tally().of(Outcome::kDone), 7U);
}

TEST_F(Rules, AnErrorSendsTheSliceToAnotherWorkerEvenIfThatIsBusier) {
  begin({1, 1});
  announce(0, 2);
  wait();
  held[0].clear();
  EXPECT_TRUE(policy->failed(0, 0, 1));
  EXPECT_FALSE(policy->failed(0, 0, 1));
  wait();
  EXPECT_TRUE(held[0].empty());
  finish(1);
  EXPECT_EQ(held[1].at(0).attempt, 2U);
}

TEST_F(Rules, FastAndSlowWorkersAreBusyAndTheEndDoesNotWaitForTheSlow) {
  begin({3, 3});
  announce(0, 100);
  wait();
  finish_all(0, 0.001);
  EXPECT_EQ(held[1].size(), 3U);
  EXPECT_EQ(tally().slices(), 97U);
  for (int round = 0; round < 3; ++round) {
    wait(plan.timing.backup_s);
    finish_all(0, 0.001);
  }
  EXPECT_TRUE(policy->finished());
  EXPECT_TRUE(held[1].empty());
}

TEST_F(Rules, AStuckWorkersSliceMovesOnWhileAllOthersAreFull) {
  begin({1, 1});
  announce(0, 1000);
  wait();
  while (!policy->ledger().holds(1)) finish(0, 1);
  EXPECT_LT(now, 2 * plan.timing.overdue_s);
  EXPECT_FALSE(policy->committed(1, 1));
}

TEST_F(Rules, ALostBuildersSlicesAreBuiltAgainForTheSameAttempt) {
  begin({1});
  announce(0, 1);
  wait();
  policy->builder_joined(1, kRoomy);
  policy->builder_lost(0);
  wait();
  EXPECT_EQ(held[0].at(0).builder, 1U);
  EXPECT_EQ(held[0].at(0).attempt, 1U);
}

TEST_F(Rules, ADeadStoreKeepsTheSlicesThatItMayHaveAndGetsNoMore) {
  plan.stores = 2;
  begin({2});
  policy->store_joined(1);
  announce(0, 20);
  wait();
  ASSERT_EQ(held[0].at(1).store, 1U);
  policy->store_lost(1);
  for (wait(); !held[0].empty(); finish(0)) EXPECT_EQ(held[0].begin()->second.store, 0U);
  EXPECT_EQ(tally().slices(), 19U);
  EXPECT_FALSE(policy->ledger().holds(1));
  policy->store_joined(1);
  wait();
  EXPECT_EQ(held[0].at(1).store, 1U);
  finish(0);
  EXPECT_TRUE(policy->finished());
}

TEST_F(Rules, ALiveSliceOfAFixedLengthClosesAfterASecond) {
  plan.slice_ns = 1'000'000;
  plan.backlog_hits = 1000;
  begin({1});
  announce(0, 3, false);
  wait();
  EXPECT_TRUE(held.empty());
  wait(plan.timing.fill_s);
  EXPECT_EQ(held.at(0).at(0).slice.core, (TimeRange{0, 30}));
}

TEST_F(Rules, ALiveBuildNodeIsLateOnlyOnceItHoldsTheOthersUp) {
  plan.sources = 3;
  plan.backlog_hits = 1000;
  plan.division = Division::kTimeslices;
  begin({100});
  // Each timeslice takes nearly as long as the time-out, and so each node's turn far longer.
  for (Id turn = 0; turn < 7; ++turn) {
    announce(turn % 3, turn + 3, false);
    wait(0.4 * plan.timing.source_s);
    wait(0.4 * plan.timing.source_s);
    EXPECT_EQ(policy->slicer().excused(), Sources{}) << turn;
  }
  wait(10 * plan.timing.source_s);
  EXPECT_EQ(policy->slicer().excused(), Sources{}) << "the beam has paused";
  announce(2, 11, false);
  wait(plan.timing.source_s);
  EXPECT_EQ(policy->slicer().excused(), Sources{1});
}

TEST_F(Rules, ADrainingWorkerFinishesItsSlicesAndGetsNoMore) {
  begin({2, 2});
  announce(0, 10);
  wait();
  EXPECT_FALSE(policy->drain_worker(7));
  EXPECT_TRUE(policy->drain_worker(0));
  finish(0);
  EXPECT_TRUE(dismissed.empty());
  finish(0);
  EXPECT_EQ(dismissed, std::vector<Id>{0});
  finish_all(1);
  EXPECT_TRUE(policy->finished());
  EXPECT_EQ(tally().retried, 0U);
}

TEST_F(Rules, SlicesStayInTheirSubFarmUnlessItIsFull) {
  begin({});
  policy->builder_lost(0);
  for (const Id id : {0U, 1U}) {
    policy->builder_joined(id, kRoomy, std::to_string(id));
    policy->worker_joined(id, {2, 1000}, 1, std::to_string(id));
  }
  announce(0, 1000);
  wait();
  for (int round = 0; round < 100; ++round) {
    finish(round % 5 == 0 ? 0 : 1);
    EXPECT_EQ(last_order.builder, last_order.worker);
  }
  policy->worker_joined(2, {2, 1000}, 1, "without a builder");
  wait();
  EXPECT_EQ(held[2].size(), 2U);
}

TEST_F(Rules, AReplayWaitsForALivingSourceAndGoesOnWithoutADeadOne) {
  plan.sources = 2;
  begin({10});
  announce(0, 4);
  announce(1, 2, false);
  wait(10 * plan.timing.source_s);
  finish_all(0);
  EXPECT_EQ(tally().slices(), 2U);
  policy->source_lost(1);
  wait(plan.timing.source_s / 2);
  EXPECT_TRUE(held[0].empty());
  wait(plan.timing.source_s / 2);
  EXPECT_EQ(held[0].at(2).slice.missing, Sources{1});
  finish_all(0);
  EXPECT_TRUE(policy->finished());
}

TEST_F(Rules, ALiveRunGoesOnWithoutALateSourceUntilItHasCaughtUp) {
  plan.sources = 2;
  plan.backlog_hits = 100;
  begin({10});
  announce(0, 2, false);
  wait();
  wait(plan.timing.source_s);
  EXPECT_EQ(held[0].at(1).slice.missing, Sources{1});
  finish_all(0);
  announce(1, 4, false);
  wait(1);
  announce(0, 4, false);
  wait();
  EXPECT_EQ(held[0].at(2).slice.missing, Sources{});
  EXPECT_EQ(held[0].at(2).slice.hits, 2U);
}

TEST_F(Rules, ALiveRunDropsWhatExceedsItsBacklogOrHasBeenLost) {
  plan.backlog_hits = 5;
  begin({1});
  announce(0, 20, false, {{170, 171}});
  wait();
  EXPECT_EQ(tally().of(Reason::kOverload), 20U - 2 - 5);
  policy->drain();
  announce(0, 30, false);
  finish_all(0);
  EXPECT_TRUE(policy->finished());
  EXPECT_EQ(tally().of(Reason::kSourceLoss), 1U);
  EXPECT_EQ(tally().slices(), 20U);
}

TEST_F(Rules, ASuccessorKnowsOfAPauseADrainAndEachFailure) {
  const auto take_over = [&] {
    held.clear();
    begin({1}, policy->handover());
    announce(0, 3);
    wait();
  };
  begin({1});
  announce(0, 3);
  wait();
  for (std::uint32_t attempt = 1; attempt < plan.tries; ++attempt) {
    ASSERT_EQ(held[0].begin()->second.attempt, attempt);
    policy->failed(0, 0, attempt);
    take_over();
  }
  policy->failed(0, 0, plan.tries);
  wait();
  EXPECT_TRUE(policy->ledger().holds(0)) << "it is set aside";

  policy->pause();
  take_over();
  EXPECT_TRUE(held[0].empty());
  policy->drain();
  take_over();
  EXPECT_TRUE(policy->finished());
}

TEST_F(Rules, PauseHoldsNewSlicesBackAndStopDropsTheOpenOnes) {
  begin({2});
  announce(0, 100);
  wait();
  policy->pause();
  finish_all(0);
  EXPECT_EQ(tally().slices(), 3U);
  policy->resume();
  wait();
  policy->stop();
  wait();
  EXPECT_TRUE(policy->finished());
  EXPECT_TRUE(held[0].empty());
  EXPECT_EQ(tally().of(Reason::kStopped), 3U);
}

}  // namespace
}  // namespace fles::scheduler
