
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

}  // namespace
}  // namespace fles::io
