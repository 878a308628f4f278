#include "io/results/ledger.hpp"

#include <gtest/gtest.h>

#include <random>

#include "io/results/result_rows.hpp"
#include "io/slices/loss_text.hpp"
#include "reco/detector/sensors.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::io {
namespace {

using Effect = Loss::Effect;

/// What a slice's losses make of one nanosecond.
Outcome outcome_at(const LedgerEntry& entry, std::int64_t ns) {
  Effect worst = Effect::kCount;
  for (const Loss& loss : entry.losses) worst = std::max(worst, loss.time.contains(ns) ? loss.effect : worst);
  if (worst == Effect::kNotOffered) return Outcome::kIdle;
  if (entry.outcome != Outcome::kDone || worst == Effect::kCount) return entry.outcome;
  return worst == Effect::kIncomplete ? Outcome::kIncomplete : Outcome::kLost;
}

TEST(Ledger, GivesEveryNanosecondOneFate) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](int most) { return static_cast<int>(random() % (most + 1)); };
    LedgerTotals totals;
    std::map<Outcome, std::uint64_t> expected;
    std::optional<std::int64_t> end_ns;
    for (std::int64_t begin_ns = 0; begin_ns < 500; begin_ns += 100) {
      LedgerEntry entry{up_to(4) == 0 ? Outcome::kDropped : Outcome::kDone, {begin_ns, begin_ns + 100}};
      for (int count = up_to(5); count > 0; --count) {
        const std::int64_t ns = begin_ns + up_to(99);
        entry.losses.push_back({{ns, ns + 1 + up_to(60)}, static_cast<Effect>(up_to(4)), "any", up_to(2)});
      }
      for (std::int64_t ns = begin_ns; ns < entry.core.end_ns; ++ns) ++expected[outcome_at(entry, ns)];
      for (const LedgerRow& row : totals.enter(entry)) {
        ASSERT_EQ(row.part.time.begin_ns, end_ns.value_or(row.part.time.begin_ns)) << seed;
        end_ns = row.part.time.end_ns;
        ASSERT_TRUE(row.part.outcome == Outcome::kIdle || row.part.outcome == outcome_at(entry, row.part.time.begin_ns))
            << seed;
      }
    }
    ASSERT_EQ(totals.beam.live_ns, expected[Outcome::kDone]) << seed;
    ASSERT_EQ(totals.beam.incomplete_ns, expected[Outcome::kIncomplete]) << seed;
    ASSERT_EQ(totals.beam.dead_ns, expected[Outcome::kLost] + expected[Outcome::kDropped]) << seed;
  }
}

TEST(Ledger, PausesCountAsLiveTimeButNotAsLiveBeam) {
  LedgerTotals totals;
  totals.enter({Outcome::kDone, {0, 100}, 350});
  totals.enter({Outcome::kDropped, {100, 200}, 650, "overload"});
  totals.enter({Outcome::kDone, {900, 1000}, 0});
  EXPECT_DOUBLE_EQ(totals.beam.live_fraction(), 0.9);
  EXPECT_DOUBLE_EQ(totals.beam.live_beam_fraction(), 0.35);
}

// Never change this text: it stands for files that users have kept.
TEST(LossesBesideATable, AreReadInVersion1) {
  const test::Scratch scratch;
  EXPECT_TRUE(read_losses_of(scratch / "hits.csv").empty());
  scratch.write("hits.csv.losses", "fles-losses 1\r\n100 200 1 components_missing 4098 7\r\n");
  EXPECT_EQ(read_losses_of(scratch / "hits.csv"),
            (std::vector<Loss>{{{100, 200}, Effect::kIncomplete, "components_missing", 4098, 7}}));
  scratch.write("hits.csv.losses", "fles-losses 1\n100 200 9\n");
  EXPECT_EQ(scratch.error_of([&] { return read_losses_of(scratch / "hits.csv"); }),
            "hits.csv.losses: a loss cannot be read");
}

TEST(Ids, FitAndDifferWithinTheLongestRun) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const WindowGrid grid{static_cast<std::int64_t>(2000 + random() % 50'000), 10};
    const auto first_ns = static_cast<std::int64_t>(random() >> (2 + random() % 20));
    // Powers of two are where a remainder comes round.
    for (std::int64_t apart_ns = 1 << 16; apart_ns < kLongestRunNs; apart_ns *= 2) {
      const std::int64_t last_ns = first_ns + apart_ns;
      const std::int64_t id = id_of(grid, grid.window_at(first_ns), 5);
      ASSERT_GE(id, 0);
      ASSERT_NE(id, id_of(grid, grid.window_at(last_ns), 5));
      ASSERT_NE(HitCuts::hit_id(first_ns, 5), HitCuts::hit_id(last_ns, 5));
      ASSERT_LT(HitCuts::hit_id(last_ns, 5), std::uint64_t{1} << 63U);
    }
  }
}

}  // namespace
}  // namespace fles::io
