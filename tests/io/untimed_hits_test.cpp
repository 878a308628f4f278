#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "io/hits/hit_stream.hpp"
#include "io/hits/hit_writer.hpp"
#include "reco/reconstructor.hpp"
#include "tests/io/fixtures.hpp"

namespace fles::io {
namespace {

constexpr TimeRange kAllTimes{-kMaxTimeNs, kMaxTimeNs};
const std::string kUntimedHeader = "hit_id,event,station,x,y,z,dx,dy,front,back\n";

class UntimedHits : public testing::Test {
 protected:
  /// Events of many sizes, whose numbers rise by leaps to the end of 64 bits. A hit's id is its row.
  UntimedHits() {
    std::mt19937_64 random(1);
    std::set<std::uint64_t> numbers{0, UINT64_MAX};
    while (numbers.size() < 60) numbers.insert(random() >> random() % 64);
    for (const std::uint64_t number : numbers) {
      for (std::size_t hit = 0, hits = 1 + random() % (random() % 20 == 0 ? 5000 : 30); hit < hits; ++hit) {
        const auto station = random() % 3;
        std::ostringstream row;
        row << rows.size() << ',' << number << ',' << station << ',' << random() % 50 << ",1," << 10 * (station + 1)
            << ",0.01,0.01," << hit << ",-1\n";
        rows.push_back(row.str());
        event_of_hit.push_back(number);
      }
    }
  }

  std::filesystem::path write() const {
    std::string text = kUntimedHeader;
    for (const std::string& row : rows) text += row;
    return scratch.write("h.csv", text);
  }

  static Hits all_of(HitStream& stream) {
    Hits hits;
    stream.read_before(kMaxTimeNs, hits);
    EXPECT_TRUE(is_time_ordered(hits));
    return sorted_by_time(hits);
  }

  test::Scratch scratch;
  fles::Setup setup = test::three_stations();
  std::vector<std::string> rows;
  std::vector<std::uint64_t> event_of_hit;
};

TEST_F(UntimedHits, EventsArePackedAndCanBeToldFromTheTimes) {
  HitStream stream(write(), setup, Ordering::kAssume);
  const Hits hits = all_of(stream);
  ASSERT_EQ(hits.size(), rows.size());
  const WindowGrid grid = window_grid(setup);
  EXPECT_EQ(grid.window_at(hits.time_ns.back()), 59 / 8);
  std::set<std::int64_t> clusters;
  for (std::size_t row = 0; row < hits.size(); ++row) {
    const std::int64_t ns = hits.time_ns[row];
    ASSERT_EQ(stream.input_events(grid.core(grid.window_at(ns))).number_at(ns), event_of_hit[hits.id[row]]);
    ASSERT_TRUE(clusters.insert(hits.front[row]).second);
    ASSERT_EQ(hits.back[row], kNoCluster);
  }
}

TEST_F(UntimedHits, NeitherTheOrderOfRowsNorTheSplitByStationsChangesAHit) {
  HitStream ordered(write(), setup, Ordering::kAssume);
  const Hits hits = all_of(ordered);
  for (int pass = 0; pass < 2; ++pass) {
    for (const StationMask mask : {kAllStations, StationMask{2}}) {
      HitStream part(write(), setup, Ordering::kCheckFirst, mask);
      EXPECT_EQ(all_of(part), test::filtered(hits, [&](const Hit& hit) { return (mask >> hit.station & 1) != 0; }));
      EXPECT_EQ(part.input_events(kAllTimes).numbers, ordered.input_events(kAllTimes).numbers);
    }
    std::shuffle(rows.begin(), rows.end(), std::mt19937(2));
  }
  EXPECT_EQ(sorted_by_time(read_hits(write(), setup)), hits);
  HitStream hasty(write(), setup, Ordering::kAssume);
  EXPECT_THROW(all_of(hasty), UnorderedHits);
}

TEST_F(UntimedHits, TheyAreWrittenWithTheirEventsAndOwnClusters) {
  HitStream stream(write(), setup);
  const Hits hits = all_of(stream);
  const InputEvents events = stream.input_events(kAllTimes);
  HitWriter writer(scratch / "again.csv");
  writer.write_without_times(events);
  for (std::size_t row = 0; row < hits.size(); ++row) writer.append(hits[row]);
  writer.sync();
  writer.publish();
  EXPECT_EQ(read_hits(scratch / "again.csv", setup), hits);
  EXPECT_THAT(test::contents(scratch / "again.csv"),
              testing::HasSubstr(",18446744073709551615,0.01,0.01,0,0,-1,cm,0\n"));
}

// Every event has the same straight track, but every second one only its first or last half.
TEST_F(UntimedHits, NoTrackJoinsTwoEvents) {
  for (const Sensor sensor : {Sensor::kStrips, Sensor::kPixels}) {
    setup.stations.clear();
    for (int s = 0; s < 8; ++s) {
      setup.stations.push_back(
          {.sensor = s < 4 ? sensor : Sensor::kStrips, .z = 10.0 * (s + 1), .half_size = {50, 50}});
    }
    rows.clear();
    std::multiset<std::vector<std::uint64_t>> expected;
    for (std::uint64_t event = 0; event < 40; ++event) {
      std::vector<std::uint64_t> ids;
      for (std::uint64_t s = event % 3 == 1 ? 4 : 0; s < (event % 3 == 0 ? 4 : 8); ++s) {
        ids.push_back(100 * event + s);
        std::ostringstream row;
        row << ids.back() << ',' << event << ',' << s << ',' << s + 1 << ",0," << 10 * (s + 1) << ",0.01,0.01,0,1\n";
        rows.push_back(row.str());
      }
      expected.insert(ids);
    }
    const Tracks tracks = Reconstructor(setup).run(read_hits(write(), setup));
    std::multiset<std::vector<std::uint64_t>> found;
    for (const Track& track : tracks.tracks) found.emplace(tracks.hits_of(track).begin(), tracks.hits_of(track).end());
    EXPECT_EQ(found, expected);
  }
}

TEST_F(UntimedHits, WithoutAnEventColumnTheyAreOneEvent) {
  HitStream stream(scratch.write("h.csv", "station,x,y,z,dx,dy\n2,0,0,30,1,1\n0,0,0,10,1,1\n"), setup,
                   Ordering::kAssume);
  EXPECT_THAT(all_of(stream).id, testing::ElementsAre(1, 0));
  EXPECT_THAT(stream.input_events(kAllTimes).numbers, testing::ElementsAre(0));
}

}  // namespace
}  // namespace fles::io
