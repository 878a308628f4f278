#include "scheduler/policy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <vector>

namespace fles::scheduler {
namespace {

using Times = std::vector<std::int64_t>;

std::uint64_t count_in(const Times& times, TimeRange range) {
  return static_cast<std::uint64_t>(std::ranges::lower_bound(times, range.end_ns) -
                                    std::ranges::lower_bound(times, range.begin_ns));
}

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  template <class T>
  T from(T low, T high) {
    return std::uniform_int_distribution<T>(low, high)(engine_);
  }
  bool one_in(int count) { return from(1, count) == 1; }

 private:
  std::mt19937_64 engine_;
};

struct Scenario {
  Plan plan;
  std::vector<Times> hits;  ///< Of each source.
  std::vector<Credit> builders;
  std::vector<Credit> workers;
  std::uint64_t preferred_hits;
};

/// Bursts and gaps, empty sources, halos longer than windows, and times at both ends of the range.
Scenario random_scenario(std::uint64_t seed, int hits) {
  Dice dice(seed);
  Scenario scenario{};
  scenario.plan = {.grid = {dice.from(1, 50), dice.from(0, 80)},
                   .sources = dice.from(1U, 4U),
                   .read_ahead_hits = dice.from(1U, 20U),
                   .bytes_per_hit = 10};
  if (dice.one_in(2)) scenario.plan.slice_ns = dice.one_in(8) ? kMaxTimeNs / 2 : dice.from(1, 300);
  if (dice.one_in(3)) scenario.plan.digi_halo_ns = dice.from(1, 60);
  scenario.preferred_hits = dice.from(1U, 30U);
  scenario.hits.resize(scenario.plan.sources);
  const std::size_t last_busy_source = dice.from<std::size_t>(0, scenario.plan.sources - 1);
  std::int64_t ns = dice.one_in(4) ? -kMaxTimeNs + 1 : dice.from(-1000, 1000);
  for (int hit = 0; hit < hits; ++hit) {
    scenario.hits[dice.from<std::size_t>(0, last_busy_source)].push_back(ns);
    const std::int64_t step = dice.one_in(60) ? kMaxTimeNs / 3 : dice.from(0, dice.one_in(4) ? 100 : 2);
    ns = std::min(ns + step, kMaxTimeNs - 1);
  }
  for (auto* credits : {&scenario.builders, &scenario.workers}) {
    credits->resize(dice.from(1U, 3U));
    for (Credit& credit : *credits) credit = {dice.from(1U, 3U), dice.from(1U, 1000U)};
  }
  return scenario;
}

/// Plays all daemons, lets them answer in random order, and checks each order as its receiver would.
class Farm {
 public:
  Farm(const Scenario& scenario, std::uint64_t seed)
      : scenario_(scenario),
        dice_(seed),
        policy_(scenario.plan),
        sources_(scenario.plan.sources),
        at_builder_(scenario.builders.size()),
        at_worker_(scenario.workers.size()) {
    for (const Credit credit : scenario.builders) policy_.add_builder(credit);
    // Workers join one by one, in mid-run.
    for (std::size_t worker = 0; worker < scenario.workers.size(); ++worker) {
      events_.emplace_back([this] {
        const Credit credit = scenario_.workers[workers_joined_];
        EXPECT_EQ(policy_.add_worker(credit, scenario_.preferred_hits), workers_joined_++);
        worker_slots_ += credit.slots;
      });
    }
  }

  std::vector<Slice> run() {
    while (!events_.empty()) {
      std::swap(events_[dice_.from<std::size_t>(0, events_.size() - 1)], events_.back());
      const std::function<void()> event = std::move(events_.back());
      events_.pop_back();
      event();
      for (const Order& order : policy_.take_orders()) std::visit([this](const auto& each) { obey(each); }, order);
      EXPECT_LE(policy_.open_slices(), worker_slots_ + scenario_.builders.size());
      EXPECT_LE(policy_.ledger().stretches(), policy_.open_slices() + 1);
    }
    EXPECT_TRUE(policy_.finished()) << "the run has stalled";
    EXPECT_EQ(policy_.ledger().slices_done(), slices_.size());
    EXPECT_EQ(released_.size(), slices_.size());
    return slices_;
  }

  [[nodiscard]] std::uint64_t most_hits_held() const { return most_hits_held_; }

 private:
  struct Source {
    std::size_t read = 0;
    std::uint64_t credit = 0;
    bool reading = false;
    bool ended = false;
  };
  using Holdings = std::map<std::uint64_t, std::uint64_t>;  ///< Bytes by slice.

  [[nodiscard]] TimeRange needed_for(TimeRange core) const {
    const std::int64_t halo_ns = scenario_.plan.grid.halo_ns + scenario_.plan.digi_halo_ns;
    return {core.begin_ns - halo_ns, core.end_ns + halo_ns};
  }

  static void expect_room(const Holdings& held, std::uint64_t bytes, Credit credit) {
    if (held.empty()) return;
    for (const auto& [slice, size] : held) bytes += size;
    EXPECT_LT(held.size(), credit.slots);
    EXPECT_LE(bytes, credit.bytes);
  }

  void obey(const ReadOrder& order) {
    EXPECT_GT(order.hits, sources_[order.source].credit);
    sources_[order.source].credit = order.hits;
    read_later(order.source);
  }

  void read_later(std::size_t index) {
    Source& source = sources_[index];
    if (source.reading || source.ended || source.read >= source.credit) return;
    source.reading = true;
    events_.emplace_back([this, index, &source] {
      const Times& times = scenario_.hits[index];
      Announcement announcement{};
      for (int hits = dice_.from(1, 5); hits > 0 && source.read < times.size(); --hits) {
        announcement.counts.push_back({scenario_.plan.grid.window_at(times[source.read++]), 1});
        most_hits_held_ = std::max(most_hits_held_, ++hits_read_ - policy_.ledger().hits_done());
      }
      source.ended = source.read == times.size();
      source.reading = false;
      announcement.complete_until_ns = source.ended ? kEndOfTime : times[source.read];
      policy_.announced(index, announcement);
      read_later(index);
    });
  }

  void obey(const BuildOrder& order) {
    const Slice& slice = order.slice;
    const TimeRange needed = needed_for(slice.core);
    std::uint64_t hits = 0;
    for (std::size_t index = 0; index < sources_.size(); ++index) {
      const Times& times = scenario_.hits[index];
      EXPECT_GE(sources_[index].read, count_in(times, {kStartOfTime, needed.end_ns})) << "the halo is not read yet";
      hits += count_in(times, needed);
    }
    EXPECT_GE(needed.begin_ns, forgotten_until_ns_);
    expect_room(at_builder_[order.builder], slice.hits * scenario_.plan.bytes_per_hit,
                scenario_.builders[order.builder]);
    at_builder_[order.builder][slice.number] = slice.hits * scenario_.plan.bytes_per_hit;
    slices_.push_back(slice);
    events_.emplace_back([this, order, bytes = hits * scenario_.plan.bytes_per_hit] {
      at_builder_[order.builder][order.slice.number] = bytes;
      EXPECT_FALSE(policy_.committed(order.slice.number, 1));
      EXPECT_TRUE(policy_.built(order.slice.number, bytes));
      EXPECT_FALSE(policy_.built(order.slice.number, bytes));
    });
  }

  void obey(const ProcessOrder& order) {
    const std::uint64_t bytes = at_builder_[order.builder].at(order.slice.number);
    expect_room(at_worker_[order.worker], bytes, scenario_.workers[order.worker]);
    at_worker_[order.worker][order.slice.number] = bytes;
    events_.emplace_back([this, order] {
      at_worker_[order.worker].erase(order.slice.number);
      EXPECT_FALSE(policy_.committed(order.slice.number, order.attempt + 1));
      EXPECT_TRUE(policy_.committed(order.slice.number, order.attempt));
      EXPECT_FALSE(policy_.committed(order.slice.number, order.attempt));
    });
  }

  void obey(const ReleaseOrder& order) {
    EXPECT_TRUE(policy_.ledger().holds(order.slice));
    EXPECT_TRUE(released_.insert(order.slice.number).second);
    EXPECT_EQ(at_builder_[order.builder].erase(order.slice.number), 1U);
    if (order.unneeded.begin_ns >= order.unneeded.end_ns) return;
    forgotten_until_ns_ = std::max(forgotten_until_ns_, order.unneeded.end_ns);
    for (const Holdings& held : at_builder_) {
      for (const auto& [number, bytes] : held) {
        const TimeRange needed = needed_for(slices_[number].core);
        EXPECT_TRUE(needed.end_ns <= order.unneeded.begin_ns || needed.begin_ns >= order.unneeded.end_ns);
      }
    }
  }

  const Scenario& scenario_;
  Dice dice_;
  Policy policy_;
  std::vector<std::function<void()>> events_;
  std::vector<Source> sources_;
  std::vector<Holdings> at_builder_;
  std::vector<Holdings> at_worker_;
  std::vector<Slice> slices_;
  std::set<std::uint64_t> released_;
  std::size_t workers_joined_ = 0;
  std::size_t worker_slots_ = 0;
  std::int64_t forgotten_until_ns_ = kStartOfTime;
  std::uint64_t hits_read_ = 0;
  std::uint64_t most_hits_held_ = 0;
};

void expect_every_hit_in_one_slice(const Scenario& scenario, const std::vector<Slice>& slices) {
  Times all;
  for (const Times& times : scenario.hits) all.insert(all.end(), times.begin(), times.end());
  std::ranges::sort(all);
  const WindowGrid& grid = scenario.plan.grid;
  const std::int64_t halo_ns = scenario.plan.digi_halo_ns;
  const std::int64_t near_ns = halo_ns > 0 ? grid.round_up(halo_ns) : 0;
  std::uint64_t hits = 0;
  for (std::size_t number = 0; number < slices.size(); ++number) {
    const Slice& slice = slices[number];
    EXPECT_EQ(slice.number, number);
    EXPECT_EQ(slice.since_ns, number == 0 ? kStartOfTime : slices[number - 1].core.end_ns);
    EXPECT_LE(slice.since_ns, slice.core.begin_ns);
    EXPECT_EQ(slice.core.begin_ns % grid.length_ns, 0);
    EXPECT_EQ(slice.core.end_ns % grid.length_ns, 0);
    EXPECT_GT(count_in(all, {slice.core.begin_ns - near_ns, slice.core.end_ns + near_ns}), 0U);
    EXPECT_EQ(slice.hits, count_in(all, slice.core));
    hits += slice.hits;
    if (slice.since_ns < slice.core.begin_ns) {
      EXPECT_EQ(count_in(all, {slice.since_ns - halo_ns, slice.core.begin_ns + halo_ns}), 0U) << "a hit may be skipped";
    }
    if (scenario.plan.slice_ns) {
      const WindowGrid cuts{grid.round_up(*scenario.plan.slice_ns), 0};
      EXPECT_EQ(cuts.window_at(slice.core.begin_ns), cuts.window_at(slice.core.end_ns - 1));
      EXPECT_TRUE(number == 0 || cuts.window_at(slice.since_ns - 1) < cuts.window_at(slice.core.begin_ns));
    } else {
      EXPECT_TRUE(slice.hits >= scenario.preferred_hits || number + 1 == slices.size());
      EXPECT_LT(count_in(all, {slice.core.begin_ns, slice.core.end_ns - grid.length_ns}), scenario.preferred_hits);
    }
  }
  EXPECT_EQ(hits, all.size());
  EXPECT_TRUE(all.empty() || all.back() + halo_ns < slices.back().core.end_ns);
}

TEST(Policy, SettlesEveryHitOnceWithinCreditInAnyOrderOfEvents) {
  for (std::uint64_t seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Scenario scenario = random_scenario(seed, static_cast<int>(seed % 150));
    const std::vector<Slice> slices = Farm(scenario, seed).run();
    expect_every_hit_in_one_slice(scenario, slices);
    EXPECT_EQ(Farm(scenario, ~seed).run(), slices) << "the cuts depend on the order of events";
  }
}

TEST(Policy, HoldsTheSourcesBackHoweverLongTheRun) {
  Scenario scenario{.plan = {.grid = {10, 3}, .sources = 2, .slice_ns = 20, .read_ahead_hits = 10},
                    .hits = {{}, {}},
                    .builders = {{8, 1000}},
                    .workers = {{2, 1000}},
                    .preferred_hits = 1};
  for (std::int64_t ns = 0; ns < 20000; ++ns) scenario.hits[ns % 7 == 0 ? 0 : 1].push_back(ns);
  Farm farm(scenario, 1);
  EXPECT_EQ(farm.run().size(), 1000U);
  // Three open slices, one that grows, a window with its halo, and each source's read-ahead and last microslice.
  EXPECT_LE(farm.most_hits_held(), 4 * 20 + 13 + 2 * (10 + 5));
}

TEST(Policy, SharesSlicesAmongEqualWorkers) {
  Policy policy({.grid = {10, 0}, .slice_ns = 10});
  policy.add_builder({8, 1000});
  policy.add_worker({2, 1000}, 1);
  policy.add_worker({2, 1000}, 1);
  policy.announced(0, {{{0, 1}, {1, 1}}, kEndOfTime});
  static_cast<void>(policy.take_orders());
  ASSERT_TRUE(policy.built(0, 1) && policy.built(1, 1));
  std::set<std::size_t> workers;
  for (const Order& order : policy.take_orders()) {
    if (const auto* process = std::get_if<ProcessOrder>(&order)) workers.insert(process->worker);
  }
  EXPECT_EQ(workers.size(), 2U);
}

TEST(Slicer, RefusesAnnouncementsThatMakeNoSense) {
  Slicer slicer({10, 0}, 1, std::nullopt);
  slicer.announce(0, {{{4, 1}}, 55});
  EXPECT_THROW(slicer.announce(0, {{}, 54}), std::invalid_argument);
  EXPECT_THROW(slicer.announce(0, {{{4, 1}}, 60}), std::invalid_argument);
  EXPECT_THROW(slicer.announce(0, {{{7, 1}}, 60}), std::invalid_argument);
  EXPECT_THROW(slicer.announce(0, {{{6, 1}, {5, 1}}, 60}), std::invalid_argument);
  EXPECT_THROW(slicer.announce(0, {{{5, 0}}, 60}), std::invalid_argument);
  EXPECT_THROW(slicer.announce(0, {{{kEndOfTime, 1}}, kEndOfTime}), std::invalid_argument);
  EXPECT_EQ(slicer.hits_announced(0), 1U);
}

TEST(RangeSet, JoinsRangesThatTouchAndRefusesOverlaps) {
  RangeSet set;
  EXPECT_EQ(set.insert({-5, 0}), (TimeRange{-5, 0}));
  EXPECT_EQ(set.insert({10, 20}), (TimeRange{10, 20}));
  EXPECT_FALSE(set.overlaps({0, 10}));
  EXPECT_THROW(set.insert({0, 11}), std::invalid_argument);
  EXPECT_THROW(set.insert({-1, 10}), std::invalid_argument);
  EXPECT_EQ(set.insert({0, 10}), (TimeRange{-5, 20}));
  EXPECT_EQ(set.ranges(), 1U);
}

}  // namespace
}  // namespace fles::scheduler
