// Sources with inputs of their own, on random runs in which each lacks some timeslices.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "scheduler/loss_log.hpp"
#include "scheduler/slicer.hpp"

namespace fles::scheduler {
namespace {

using Effect = Loss::Effect;

constexpr std::int64_t kTimesliceNs = 100;
constexpr std::int64_t kTimeslices = 24;

struct DividedRun {
  DividedRun(Division division, std::size_t sources, unsigned seed)
      : plan{.grid = {10, 4}, .sources = sources, .division = division}, has(sources) {
    std::mt19937 random(seed);
    Slicer slicer(with_links());
    std::vector<bool> is_lost_to_all(kTimeslices);
    for (std::int64_t index = 1; index + 1 < kTimeslices; ++index) is_lost_to_all[index] = random() % 8 == 0;
    for (Id source = 0; source < sources; ++source) {
      for (std::int64_t index = 0; index < kTimeslices; ++index) {
        const bool is_own = division == Division::kLinks ? random() % (4 * sources) != 0 : index % sources == source;
        has[source].push_back(is_own && !is_lost_to_all[index]);
      }
      slicer.announce(source, announcement_of(source));
    }
    while (const std::optional<Slice> slice = slicer.cut(1'000'000)) slices.push_back(*slice);
  }

  const Plan& with_links() {
    for (std::size_t source = 0; source < plan.sources; ++source)
      plan.links.push_back({static_cast<std::uint16_t>(source)});
    return plan;
  }

  [[nodiscard]] Announcement announcement_of(Id source) const {
    Announcement news{-kMaxTimeNs, kEndOfTime};
    LossLog log;
    std::int64_t end_ns = -kMaxTimeNs;
    for (std::int64_t index = 0; index < kTimeslices; ++index) {
      if (!has[source][index]) continue;
      const std::int64_t begin_ns = index * kTimesliceNs;
      if (end_ns < begin_ns)
        log.add({{{end_ns, begin_ns}, end_ns < 0 ? Effect::kNotOffered : Effect::kMissing, "timeslices_missing"}});
      news.counts.push_back({begin_ns / 10, 7, 10});
      news.starts.push_back(begin_ns);
      end_ns = begin_ns + kTimesliceNs;
    }
    log.add({{{end_ns, kMaxTimeNs}, Effect::kNotOffered, kNoInput}});
    log.fill(news);
    return news;
  }

  [[nodiscard]] Sources sources_with(std::int64_t ns) const {
    Sources sources;
    for (Id source = 0; source < plan.sources; ++source) {
      if (ns >= 0 && ns < kTimeslices * kTimesliceNs && has[source][ns / kTimesliceNs]) sources.insert(source);
    }
    return sources;
  }

  Plan plan;
  std::vector<std::vector<bool>> has;
  std::vector<Slice> slices;
};

std::vector<Loss> losses_at(const Slice& slice, std::int64_t ns) {
  std::vector<Loss> losses = slice.losses;
  std::erase_if(losses, [&](const Loss& loss) { return !loss.time.contains(ns); });
  return losses;
}

void expect_one_timeslice_each(const DividedRun& run) {
  std::int64_t end_ns = 0;
  for (const Slice& slice : run.slices) {
    EXPECT_FALSE(slice.estimated);
    if (slice.hits == 0) continue;
    EXPECT_EQ(slice.core.begin_ns % kTimesliceNs, 0);
    EXPECT_EQ(slice.hits, 7 * run.sources_with(slice.core.begin_ns).size());
    end_ns = slice.core.end_ns;
  }
  EXPECT_EQ(end_ns, kTimeslices * kTimesliceNs);
}

TEST(Divisions, TimeIsLostOnlyIfEveryLinkGroupLacksItAndOtherwiseNamesTheLinks) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    const DividedRun run(Division::kLinks, seed == 0 ? 200 : 2 + seed % 5, seed);
    expect_one_timeslice_each(run);
    for (const Slice& slice : run.slices) {
      for (std::int64_t ns = std::max<std::int64_t>(slice.since_ns, 0); ns < slice.core.end_ns; ns += 10) {
        Sources accounted = run.sources_with(ns);
        const std::vector<Loss> losses = losses_at(slice, ns);
        ASSERT_EQ(std::ranges::any_of(losses, &Loss::is_skipped), accounted.empty()) << ns;
        if (accounted.empty()) continue;
        for (const Loss& loss : losses) EXPECT_TRUE(accounted.insert(loss.link).second);
        EXPECT_EQ(accounted.size(), run.plan.sources) << ns;
      }
    }
  }
}

TEST(Divisions, BuildNodesMakeOneRunWhoseTimeIsLiveWhereItsHaloHasCome) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    const DividedRun run(Division::kTimeslices, 2 + seed % 5, seed);
    expect_one_timeslice_each(run);
    for (const Slice& slice : run.slices) {
      Sources needed;
      for (std::int64_t ns = slice.core.begin_ns - 4; ns < slice.core.end_ns + 4; ++ns)
        needed.merge(run.sources_with(ns));
      EXPECT_EQ(slice.only, needed);
      for (std::int64_t ns = std::max<std::int64_t>(slice.since_ns, 0); ns < slice.core.end_ns; ns += 10) {
        const auto has_come = [&](std::int64_t other_ns) {
          return other_ns < 0 || !run.sources_with(other_ns).empty();
        };
        const std::vector<Loss> losses = losses_at(slice, ns);
        EXPECT_EQ(std::ranges::any_of(losses, &Loss::is_skipped), !has_come(ns)) << ns;
        EXPECT_EQ(losses.empty(), has_come(ns - 4) && has_come(ns + 13)) << ns;
      }
    }
  }
}

TEST(Divisions, TheEstimateOfWhatIsMissingIsBookedWhereverThatBegins) {
  for (const Division division : {Division::kOneInput, Division::kLinks}) {
    for (std::int64_t begin_ns = 90; begin_ns < 110; ++begin_ns) {
      Slicer slicer({.grid = {10, 4}, .division = division, .links = {{0}}});
      const Loss loss{{begin_ns, 200}, Effect::kMissing, "timeslices_missing", kNoLink, 77};
      slicer.announce(0, {-kMaxTimeNs, begin_ns + 1, {{0, 1, 9}}, {}, {loss.within({0, begin_ns + 1}).value()}});
      slicer.announce(0, {begin_ns + 1, kEndOfTime, {{20, 1}}, {}, {loss.within({begin_ns + 1, 200}).value()}});
      std::uint64_t amount = 0;
      while (const std::optional<Slice> slice = slicer.cut(1)) {
        for (const Loss& booked : slice->losses) amount += booked.amount;
      }
      EXPECT_EQ(amount, 77U) << begin_ns;
    }
  }
}

TEST(Divisions, TheTimeslicesOfABuildNodeThatIsGoneAreLostAndNoOthers) {
  Slicer slicer({.grid = {10, 0}, .sources = 2, .division = Division::kTimeslices});
  slicer.excuse({1});
  slicer.announce(
      0,
      {-kMaxTimeNs, 300, {{0, 1, 10}, {20, 1, 10}}, {}, {{{100, 200}, Effect::kNotOffered, kNoInput}}, {}, {0, 200}});
  slicer.end(true);
  std::vector<Loss> losses;
  while (const std::optional<Slice> slice = slicer.cut(100)) {
    EXPECT_EQ(slice->only, Sources{0});
    std::ranges::copy_if(slice->losses, std::back_inserter(losses), &Loss::is_skipped);
  }
  EXPECT_EQ(losses, (std::vector<Loss>{{{100, 200}, Effect::kMissing, kSourceMissing}}));
}

}  // namespace
}  // namespace fles::scheduler
