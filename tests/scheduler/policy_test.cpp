#include "scheduler/policy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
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
  std::uint64_t read_ahead_hits;
};

/// Bursts and gaps, empty sources, halos longer than windows, and times at both ends of the range.
Scenario random_scenario(std::uint64_t seed, int hits) {
  Dice dice(seed);
  Scenario scenario{};
  scenario.plan = {.grid = {dice.from(1, 50), dice.from(0, 80)}, .sources = dice.from(1U, 4U), .bytes_per_hit = 10};
  if (dice.one_in(2)) scenario.plan.slice_ns = dice.one_in(8) ? kMaxTimeNs / 2 : dice.from(1, 300);
  if (dice.one_in(3)) scenario.plan.digi_halo_ns = dice.from(1, 60);
  scenario.read_ahead_hits = dice.from(1U, 20U);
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
  Farm(const Scenario& scenario, std::uint64_t seed, const Ledger& settled = {})
      : scenario_(scenario),
        dice_(seed),
        policy_(scenario.plan, settled),
        sources_(scenario.plan.sources),
        at_builder_(scenario.builders.size()),
        at_worker_(scenario.workers.size()) {
    policy_.store_joined(0);
    for (Id source = 0; source < sources_.size(); ++source) policy_.source_joined(source);
    for (Id builder = 0; builder < at_builder_.size(); ++builder)
      policy_.builder_joined(builder, scenario.builders[builder]);
    // Workers join one by one, in mid-run.
    for (std::size_t worker = 0; worker < scenario.workers.size(); ++worker) {
      events_.emplace_back([this] {
        const Credit credit = scenario_.workers[workers_joined_];
        policy_.worker_joined(workers_joined_++, credit, scenario_.preferred_hits);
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
    }
    EXPECT_TRUE(policy_.finished()) << "the run has stalled";
    EXPECT_LE(policy_.ledger().stretches().size(), 1U);
    EXPECT_EQ(released_.size(), slices_.size());
    return slices_;
  }

  [[nodiscard]] std::uint64_t most_hits_held() const { return most_hits_held_; }

 private:
  struct Source {
    std::size_t read = 0;
    std::int64_t until_ns = 0;
    ReadOrder order{};
    bool reading = false;
  };
  using Held = std::map<std::uint64_t, std::uint64_t>;  ///< Bytes by slice.

  [[nodiscard]] TimeRange needed_for(TimeRange core) const {
    const std::int64_t halo_ns = scenario_.plan.grid.halo_ns + scenario_.plan.digi_halo_ns;
    return {core.begin_ns - halo_ns, core.end_ns + halo_ns};
  }

  static void expect_room(const Held& held, std::uint64_t bytes, Credit credit) {
    if (held.empty()) return;
    for (const auto& [slice, size] : held) bytes += size;
    EXPECT_LT(held.size(), credit.slots);
    EXPECT_LE(bytes, credit.bytes);
  }

  void obey(const ReadOrder& order) {
    Source& source = sources_[order.source];
    if (order.again) {
      source.until_ns = order.announced_until_ns;
      source.read = count_in(scenario_.hits[order.source], {kStartOfTime, source.until_ns});
    }
    source.order = order;
    for (const TimeRange range : order.unneeded) forgotten_.insert(range);
    for (const Held& held : at_builder_) {
      for (const auto& [number, bytes] : held) {
        EXPECT_FALSE(forgotten_.overlaps(needed_for(std::ranges::find(slices_, number, &Slice::number)->core)));
      }
    }
    read_later(order.source);
  }

  void read_later(Id index) {
    Source& source = sources_[index];
    const Times& times = scenario_.hits[index];
    const bool is_ahead =
        source.read >= count_in(times, {kStartOfTime, source.order.cut_until_ns}) + scenario_.read_ahead_hits;
    if (source.reading || source.until_ns == kEndOfTime ||
        (is_ahead && source.until_ns >= source.order.needed_until_ns))
      return;
    source.reading = true;
    events_.emplace_back([this, index, &source, &times] {
      const std::size_t last = source.read + dice_.from(0U, 4U);
      Announcement announcement{source.until_ns, kEndOfTime};
      for (; source.read < times.size(); ++source.read) {
        if (source.read > last && times[source.read] > times[source.read - 1]) break;
        if (!forgotten_.covers({times[source.read], times[source.read] + 1})) {
          announcement.counts.push_back({scenario_.plan.grid.window_at(times[source.read]), 1});
        }
        most_hits_held_ = std::max(most_hits_held_, ++hits_read_ - hits_done_);
      }
      if (source.read < times.size()) announcement.complete_until_ns = times[source.read];
      source.until_ns = announcement.complete_until_ns;
      source.reading = false;
      EXPECT_TRUE(policy_.announced(index, announcement));
      EXPECT_FALSE(policy_.announced(index, announcement));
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
    EXPECT_FALSE(forgotten_.overlaps(needed));
    expect_room(at_builder_[order.builder], slice.hits * scenario_.plan.bytes_per_hit,
                scenario_.builders[order.builder]);
    at_builder_[order.builder][slice.number] = slice.hits * scenario_.plan.bytes_per_hit;
    slices_.push_back(slice);
    events_.emplace_back([this, order, bytes = hits * scenario_.plan.bytes_per_hit] {
      at_builder_[order.builder][order.slice.number] = bytes;
      EXPECT_FALSE(policy_.committed(order.slice.number, 1));
      EXPECT_TRUE(policy_.built(order.builder, order.slice.number, bytes));
      EXPECT_FALSE(policy_.built(order.builder, order.slice.number, bytes));
    });
  }

  void obey(const ProcessOrder& order) {
    const std::uint64_t bytes = at_builder_[order.builder].at(order.slice.number);
    expect_room(at_worker_[order.worker], bytes, scenario_.workers[order.worker]);
    at_worker_[order.worker][order.slice.number] = bytes;
    events_.emplace_back([this, order] {
      at_worker_[order.worker].erase(order.slice.number);
      hits_done_ += order.slice.hits;
      EXPECT_FALSE(policy_.committed(order.slice.number, order.attempt + 1));
      EXPECT_TRUE(policy_.committed(order.slice.number, order.attempt));
      EXPECT_FALSE(policy_.committed(order.slice.number, order.attempt));
    });
  }

  void obey(const ReleaseOrder& order) {
    EXPECT_TRUE(policy_.ledger().holds(order.slice));
    EXPECT_TRUE(released_.insert(order.slice).second);
    EXPECT_EQ(at_builder_[order.builder].erase(order.slice), 1U);
  }

  template <class Other>
  void obey(const Other& /*order*/) {
    ADD_FAILURE() << "nothing has gone wrong";
  }

  const Scenario& scenario_;
  Dice dice_;
  Policy policy_;
  std::vector<std::function<void()>> events_;
  std::vector<Source> sources_;
  std::vector<Held> at_builder_;
  std::vector<Held> at_worker_;
  std::vector<Slice> slices_;
  std::set<std::uint64_t> released_;
  Id workers_joined_ = 0;
  std::size_t worker_slots_ = 0;
  RangeSet forgotten_;
  std::uint64_t hits_done_ = 0;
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
  for (std::uint64_t seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Scenario scenario = random_scenario(seed, static_cast<int>(seed % 150));
    const std::vector<Slice> slices = Farm(scenario, seed).run();
    expect_every_hit_in_one_slice(scenario, slices);
    EXPECT_EQ(Farm(scenario, ~seed).run(), slices) << "the cuts depend on the order of events";
  }
}

TEST(Policy, FillsTheHolesOfAnyLedgerEvenIfSlicesNowHaveAnotherSize) {
  for (std::uint64_t seed = 0; seed < 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Scenario scenario = random_scenario(seed, static_cast<int>(seed % 150));
    const std::vector<Slice> first = Farm(scenario, seed).run();
    Ledger ledger;
    std::vector<Slice> kept;
    std::vector<Slice> holes;
    for (const Slice& slice : first) (dice.one_in(3) ? kept : holes).push_back(slice);
    for (const Slice& slice : kept) ledger.settle({slice.number, slice.span()});
    EXPECT_EQ(Farm(scenario, seed, ledger).run(), holes);

    scenario.preferred_hits = dice.from(1U, 30U);
    scenario.plan.slice_ns = dice.one_in(2) ? std::optional(dice.from(1, 300)) : std::nullopt;
    std::vector<Slice> all = Farm(scenario, seed, ledger).run();
    all.insert(all.end(), kept.begin(), kept.end());
    const auto hits_in = [](const std::vector<Slice>& slices) {
      return std::transform_reduce(slices.begin(), slices.end(), std::uint64_t{0}, std::plus(),
                                   std::mem_fn(&Slice::hits));
    };
    EXPECT_EQ(hits_in(all), hits_in(first));
  }
}

TEST(Policy, HoldsTheSourcesBackHoweverLongTheRun) {
  Scenario scenario{.plan = {.grid = {10, 3}, .sources = 2, .slice_ns = 20},
                    .hits = {{}, {}},
                    .builders = {{8, 1000}},
                    .workers = {{2, 1000}},
                    .preferred_hits = 1,
                    .read_ahead_hits = 10};
  for (std::int64_t ns = 0; ns < 20000; ++ns) scenario.hits[ns % 7 == 0 ? 0 : 1].push_back(ns);
  Farm farm(scenario, 1);
  EXPECT_EQ(farm.run().size(), 1000U);
  // Three open slices, one that grows, a window with its halo, and each source's read-ahead and last microslice.
  EXPECT_LE(farm.most_hits_held(), 4 * 20 + 13 + 2 * (10 + 5));
}

TEST(Slicer, RefusesAnnouncementsThatMakeNoSense) {
  Slicer slicer({.grid = {10, 0}});
  EXPECT_TRUE(slicer.announce(0, {-kMaxTimeNs, 55, {{4, 1}}}));
  EXPECT_THROW(slicer.announce(0, {55, 54}), std::invalid_argument);
  EXPECT_THROW(slicer.announce(0, {55, 60, {{4, 1}}}), std::invalid_argument);
  EXPECT_THROW(slicer.announce(0, {55, 60, {{7, 1}}}), std::invalid_argument);
  EXPECT_THROW(slicer.announce(0, {55, 60, {{6, 1}, {5, 1}}}), std::invalid_argument);
  EXPECT_THROW(slicer.announce(0, {55, 60, {{5, 0}}}), std::invalid_argument);
  EXPECT_THROW(slicer.announce(0, {55, kEndOfTime, {{kEndOfTime, 1}}}), std::invalid_argument);
  EXPECT_FALSE(slicer.announce(0, {56, 60, {{5, 1}}}));
  EXPECT_EQ(slicer.backlog_hits(), 1U);
}

TEST(Ledger, IsRebuiltFromTheStoresAndNoticesWhatTheyHaveLost) {
  const auto entry = [](std::int64_t slice, Reason reason = Reason::kNone) {
    return Entry{
        static_cast<std::uint64_t>(slice), {slice == 0 ? kStartOfTime : 10 * slice, 10 * slice + 10}, reason, 1};
  };
  std::vector<Holdings> stores(2);
  stores[0].add(entry(0), {});
  stores[1].add(entry(1, Reason::kOverload), {});
  stores[0].add(entry(4), {2, 20});
  stores[1].add(entry(5, Reason::kWorkerDied), {1, 10});
  EXPECT_EQ(stores[0].entries().size(), 1U);
  EXPECT_TRUE(stores[0].has(0) && !stores[0].has(2));

  Ledger ledger(stores);
  EXPECT_EQ(ledger.watermark().until_ns, 20);
  EXPECT_EQ(ledger.stretches().at(1).span, (TimeRange{40, 60}));
  EXPECT_EQ(ledger.tally().of(Outcome::kDone), 2U);
  EXPECT_EQ(ledger.tally().of(Outcome::kDropped), 1U);
  EXPECT_EQ(ledger.tally().of(Outcome::kFailed), 1U);
  EXPECT_THROW(ledger.settle(entry(4)), std::invalid_argument);
  EXPECT_THROW(ledger.settle({2, {20, 40}}), std::invalid_argument);

  stores[1] = {};
  EXPECT_THROW(Ledger{stores}, std::invalid_argument);
}

TEST(RangeSet, JoinsRangesThatTouchOrOverlap) {
  RangeSet set;
  set.insert({-5, 0});
  set.insert({10, 20});
  EXPECT_FALSE(set.overlaps({0, 10}));
  EXPECT_TRUE(set.overlaps({0, 11}) && set.covers({10, 20}) && !set.covers({9, 20}));
  set.insert({0, 12});
  EXPECT_TRUE(set.covers({-5, 20}));
  EXPECT_EQ(set.ranges(), 1U);
}

}  // namespace
}  // namespace fles::scheduler
