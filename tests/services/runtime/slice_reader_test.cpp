#include "services/runtime/slice_reader.hpp"

#include <gtest/gtest.h>

#include <random>

#include "io/hits/hit_writer.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::farm {
namespace {

namespace test = io::test;

struct SliceSize {
  std::optional<std::int64_t> length_ns{};
  std::uint64_t rows = 0;
};

class Slices : public testing::Test {
 protected:
  /// Checks what a Pipeline relies on, and returns the cores.
  [[nodiscard]] std::vector<TimeRange> checked_cores(const Hits& hits, WindowGrid windows, SliceSize size,
                                                     std::int64_t digi_halo_ns = 0) const {
    io::write_hits(scratch / "h.csv", hits);
    io::Stream stream(io::Feed<Hits>(
        std::make_unique<io::TextHits>(scratch / "h.csv", test::three_stations(), io::Ordering::kAssume)));
    SliceReader reader(stream, {.grid = windows, .slice_ns = size.length_ns, .digi_halo_ns = digi_halo_ns}, size.rows);
    const std::int64_t near_ns = digi_halo_ns == 0 ? 0 : windows.round_up(digi_halo_ns);
    windows.halo_ns += digi_halo_ns;
    std::vector<TimeRange> cores;
    Hits in_cores;
    while (const std::optional<SliceInput> slice = reader.next()) {
      const TimeRange core = cores.emplace_back(slice->core);
      EXPECT_EQ(core.begin_ns % windows.length_ns, 0);
      EXPECT_EQ(core.end_ns % windows.length_ns, 0);
      Hits rows;
      for (const HitsView& part : slice->hits) append_rows(rows, part);
      EXPECT_EQ(rows, test::within(hits, windows.with_halo(core)));
      const Hits own = test::within(rows, core);
      EXPECT_FALSE(test::within(hits, {core.begin_ns - near_ns, core.end_ns + near_ns}).empty());
      in_cores.append(own, 0, own.size());
    }
    EXPECT_EQ(in_cores, hits);
    return cores;
  }

  test::Scratch scratch;
};

TEST_F(Slices, SlicesHoldTheirHaloAndTheirCoresHoldEachHitOnce) {
  std::mt19937 random(6);
  for (unsigned trial = 0; trial < 12; ++trial) {
    SCOPED_TRACE(trial);
    const auto draw = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
    const Hits hits = test::random_hits(2500, trial, draw(-20'000, 0));
    const WindowGrid windows{draw(100, 700), draw(0, 900)};

    const std::int64_t length_ns = draw(1, 3000);
    for (const TimeRange core : checked_cores(hits, windows, {.length_ns = length_ns})) {
      const WindowGrid slices{windows.round_up(length_ns), 0};
      EXPECT_EQ(slices.window_at(core.begin_ns), slices.window_at(core.end_ns - 1));
    }
    const auto wanted = static_cast<std::size_t>(draw(1, 800));
    const std::vector<TimeRange> cores = checked_cores(hits, windows, {.rows = wanted});
    for (const TimeRange core : cores) {
      EXPECT_TRUE(core == cores.back() || test::within(hits, core).size() >= wanted);
      EXPECT_LT(test::within(hits, {core.begin_ns, core.end_ns - windows.length_ns}).size(), wanted);
    }
  }
}

TEST_F(Slices, CoresCoverAllTimeThatIsNearADigi) {
  std::mt19937 random(8);
  for (unsigned trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    const auto draw = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
    Hits rows = test::random_hits(40, trial, -20);
    for (std::int64_t& ns : rows.time_ns) ns *= 30;
    const std::int64_t near_ns = draw(1, 100);
    const SliceSize size = trial % 2 == 0 ? SliceSize{draw(1, 200)} : SliceSize{.rows = trial};
    const std::vector<TimeRange> cores = checked_cores(rows, {draw(10, 70), draw(0, 90)}, size, near_ns);
    for (const std::int64_t row_ns : rows.time_ns) {
      for (std::int64_t ns = row_ns - near_ns; ns <= row_ns + near_ns; ++ns) {
        ASSERT_EQ(std::ranges::count_if(cores, [ns](TimeRange core) { return core.contains(ns); }), 1) << ns;
      }
    }
  }
}

TEST_F(Slices, GapsAsLongAsTimeItselfAreJumped) {
  Hits hits = test::random_hits(4, 7);
  hits.time_ns = {-kMaxTimeNs + 1, 0, 1'700'000'000'000'000'000, kMaxTimeNs - 1};
  EXPECT_EQ(checked_cores(hits, {1000, 50}, {.length_ns = 1}).size(), 4);
  EXPECT_EQ(checked_cores(hits, {1000, 50}, {.length_ns = kMaxTimeNs / 2}).size(), 3);
  EXPECT_EQ(checked_cores(hits, {1000, 50}, {.rows = 2}).size(), 2);
}

TEST_F(Slices, NoHitsAreNoSlices) { EXPECT_TRUE(checked_cores({}, {1000, 50}, {.rows = 100}).empty()); }

}  // namespace
}  // namespace fles::farm
