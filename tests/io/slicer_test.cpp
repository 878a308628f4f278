#include "io/slices/slicer.hpp"

#include <gtest/gtest.h>

#include "io/hits/hit_stream.hpp"
#include "io/hits/hit_writer.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::io {
namespace {

class Streaming : public testing::Test {
 protected:
  HitStream open(const Hits& hits, Ordering ordering, StationMask stations = kAllStations) const {
    write_hits(scratch / "h.csv", hits);
    return {scratch / "h.csv", test::three_stations(), ordering, stations};
  }

  static Hits drain(HitStream stream) {
    Hits hits;
    stream.read_before(kMaxTimeNs, hits);
    EXPECT_EQ(stream.next_time(), std::nullopt);
    return hits;
  }

  /// Checks what Reconstructor::run relies on, and returns the cores.
  std::vector<TimeRange> checked_cores(const Hits& hits, WindowGrid windows, SliceSize size,
                                       std::int64_t digi_halo_ns = 0) const {
    write_hits(scratch / "h.csv", hits);
    Feed<Hits> feed(std::make_unique<TextHits>(scratch / "h.csv", test::three_stations(), Ordering::kAssume));
    Slicer slicer(feed, windows, size, digi_halo_ns);
    windows.halo_ns += digi_halo_ns;
    std::vector<TimeRange> cores;
    Hits in_cores;
    while (slicer.next()) {
      const TimeRange core = cores.emplace_back(slicer.core());
      EXPECT_EQ(core.begin_ns % windows.length_ns, 0);
      EXPECT_EQ(core.end_ns % windows.length_ns, 0);
      EXPECT_EQ(slicer.rows(), test::within(hits, windows.with_halo(core)));
      const Hits own = test::within(slicer.rows(), core);
      EXPECT_FALSE(test::within(hits, {core.begin_ns - digi_halo_ns, core.end_ns + digi_halo_ns}).empty());
      in_cores.append(own, 0, own.size());
    }
    EXPECT_EQ(in_cores, hits);
    return cores;
  }

  test::Scratch scratch;
};

TEST_F(Streaming, AnyOrderOfRowsComesOutInTimeOrder) {
  const Hits hits = test::random_hits(5000, 1);
  for (const Hits& file : {hits, test::shuffled(hits, 2), test::with_first_row_last(hits)}) {
    EXPECT_EQ(drain(open(file, Ordering::kCheckFirst)), hits);
    EXPECT_EQ(drain(open(file, Ordering::kSort)), hits);
  }
}

TEST_F(Streaming, AssumedOrderIsCheckedToTheLastRow) {
  // 4097 rows put the disorder at the start of a chunk.
  for (const std::size_t count : {100, 4097, 5000}) {
    const Hits hits = test::with_first_row_last(test::random_hits(count, 3));
    EXPECT_THROW(drain(open(hits, Ordering::kAssume)), UnorderedHits);
  }
}

TEST_F(Streaming, OnlyTheChosenStationsAreKept) {
  const Hits hits = test::random_hits(5000, 4);
  const Hits outer = test::filtered(hits, [](const Hit& hit) { return hit.station != 1; });
  EXPECT_EQ(drain(open(hits, Ordering::kAssume, 0b101)), outer);
  EXPECT_EQ(drain(open(test::shuffled(hits, 5), Ordering::kSort, 0b101)), outer);
  EXPECT_TRUE(drain(open(outer, Ordering::kCheckFirst, 0b010)).empty());
}

TEST_F(Streaming, SlicesHoldTheirHaloAndTheirCoresHoldEachHitOnce) {
  std::mt19937 random(6);
  for (unsigned trial = 0; trial < 12; ++trial) {
    SCOPED_TRACE(trial);
    const auto draw = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
    const Hits hits = test::random_hits(2500, trial, draw(-20'000, 0));
    const WindowGrid windows{draw(100, 700), draw(0, 900)};

    const std::int64_t length_ns = draw(1, 3000);
    for (const TimeRange core : checked_cores(hits, windows, {.length_ns = length_ns})) {
      EXPECT_EQ(core.end_ns % windows.round_up(length_ns), 0);
      EXPECT_LE(core.end_ns - core.begin_ns, windows.round_up(length_ns));
    }
    const auto wanted = static_cast<std::size_t>(draw(1, 800));
    const std::vector<TimeRange> cores = checked_cores(hits, windows, {.rows = wanted});
    for (const TimeRange core : cores) {
      EXPECT_TRUE(core == cores.back() || test::within(hits, core).size() >= wanted);
      EXPECT_LT(test::within(hits, {core.begin_ns, core.end_ns - windows.length_ns}).size(), wanted);
    }
  }
}

TEST_F(Streaming, CoresCoverAllTimeThatIsNearADigi) {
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

TEST_F(Streaming, GapsAsLongAsTimeItselfAreJumped) {
  Hits hits = test::random_hits(4, 7);
  hits.time_ns = {-kMaxTimeNs + 1, 0, 1'700'000'000'000'000'000, kMaxTimeNs - 1};
  EXPECT_EQ(checked_cores(hits, {1000, 50}, {.length_ns = 1}).size(), 4);
  EXPECT_EQ(checked_cores(hits, {1000, 50}, {.length_ns = INT64_MAX}).size(), 3);
  EXPECT_EQ(checked_cores(hits, {1000, 50}, {.rows = 100}).size(), 3);
}

TEST_F(Streaming, NoHitsAreNoSlices) { EXPECT_TRUE(checked_cores({}, {1000, 50}, {.rows = 100}).empty()); }

}  // namespace
}  // namespace fles::io
