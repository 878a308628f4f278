// The links' figures, from the sources' pieces to the status.
#include <gmock/gmock.h>

#include <array>
#include <limits>
#include <random>

#include "proto/bytes.hpp"
#include "services/source/link_watch.hpp"
#include "tests/services/monitor/made_status.hpp"

namespace fles::farm::test {
namespace {

using WordsByLink = std::vector<std::pair<std::uint16_t, std::uint32_t>>;

constexpr std::array<std::uint16_t, 2> kTwoLinks{1, 2};

io::Piece piece_of(const WordsByLink& words) {
  io::Epochs epochs;
  for (const auto& [link, count] : words) {
    epochs.time_ns.push_back(0);
    epochs.rows.push_back({0, nullptr, count, link});
    epochs.words += count;
  }
  return {std::move(epochs), nullptr, nullptr};
}

/// A scheduler's board, and a clock that moves by hand.
class Links : public testing::Test {
 protected:
  void read(LinkWatch& source, const WordsByLink& words, const std::vector<Loss>& losses = {}) const {
    source.add(piece_of(words), losses, seconds_);
  }

  /// Lets a second pass, in which these sources are alive.
  void tick(std::initializer_list<LinkWatch*> sources) {
    seconds_ += 1;
    for (LinkWatch* const source : sources) board_.add(source->take_report(seconds_).value(), seconds_);
    status_.Clear();
    board_.fill(status_, seconds_);
  }

  [[nodiscard]] const proto::LinkHealth& health() const { return status_.links(); }
  [[nodiscard]] proto::LinkHealth::Link link(std::uint32_t id) const {
    return *std::ranges::find(health().named(), id, &proto::LinkHealth::Link::id);
  }

 private:
  double seconds_ = 1000;
  LinkBoard board_;
  proto::Status status_;
};

TEST_F(Links, ThatHaveNeverSentAreSilent) {
  LinkWatch source(kTwoLinks);
  for (int second = 1; second <= 10; ++second) {
    read(source, {{1, 5}, {9, 100}});
    tick({&source});
    EXPECT_EQ(health().silent(), second == 10 ? 1 : 0);
  }
  EXPECT_EQ(health().links(), 2);
  EXPECT_EQ(health().named(0).id(), 2);
  EXPECT_EQ(link(2).age_seconds(), 10);
  EXPECT_EQ(link(1).bytes_per_second(), 20);
}

TEST_F(Links, ThatHaveNeverSentAreSilentAtOnceIfOthersHaveSentMuch) {
  LinkWatch source(kTwoLinks);
  read(source, {{1, 20'000}});
  tick({&source});
  EXPECT_TRUE(link(2).silent());
}

TEST_F(Links, DoNotAgeWhileASourceOfFilesWaitsButDoWhenItIsDead) {
  LinkWatch source(kTwoLinks);
  read(source, {{1, 5}, {2, 5}});
  for (int second = 0; second < 30; ++second) tick({&source});
  EXPECT_EQ(health().age_seconds().most(), 0);
  EXPECT_EQ(health().bytes_per_second().most(), 0);
  for (int second = 0; second < 12; ++second) tick({});
  EXPECT_EQ(health().silent(), 2);
  EXPECT_EQ(link(1).age_seconds(), 12);

  LinkWatch successor(kTwoLinks);
  read(successor, {{1, 5}});
  tick({&successor});
  EXPECT_FALSE(link(1).silent());
  EXPECT_EQ(link(1).bytes(), 40);
  EXPECT_TRUE(link(2).silent());
}

TEST_F(Links, OfSeveralBuildNodesAddUpAndAreAsYoungAsTheLatestData) {
  std::array nodes{LinkWatch(kTwoLinks), LinkWatch(kTwoLinks), LinkWatch(kTwoLinks)};
  std::mt19937 random(1);
  for (int second = 0; second < 100; ++second) {
    // The last node gets nothing at all, and link 2 falls silent half-way.
    const std::size_t turn = random() % 2;
    for (std::size_t node = 0; node < nodes.size(); ++node)
      read(nodes.at(node), node != turn ? WordsByLink() : WordsByLink{{1, 25}, {2, second < 50 ? 25 : 0}});
    tick({&nodes.at(0), &nodes.at(1), &nodes.at(2)});
    EXPECT_EQ(link(1).age_seconds(), 0);
    EXPECT_EQ(link(1).bytes_per_second(), 100);
    EXPECT_EQ(link(2).age_seconds(), std::max(second - 49, 0));
  }
  EXPECT_EQ(link(2).bytes_per_second(), 0);
  EXPECT_EQ(health().bytes(), 15'000);
}

TEST_F(Links, FailForAMinuteAfterAnError) {
  LinkWatch source(kTwoLinks);
  const auto loss = [](const char* reason, std::int32_t link) {
    return Loss{{0, 1}, Loss::Effect::kIncomplete, reason, link};
  };
  read(source, {},
       {loss("components_missing", 2), loss("microslices_bad_crc", 2), loss("of_all", kNoLink), loss("of_another", 3)});
  for (int second = 0; second <= 60; ++second) {
    read(source, {{1, 5}, {2, 5}});
    tick({&source});
    EXPECT_EQ(health().failing(), second < 60 ? 1 : 0);
  }
  EXPECT_EQ(health().errors(), 2);
  EXPECT_EQ(link(2).reason(), "microslices_bad_crc");
}

TEST(LinkWatch, ReportsOnceASecondAndAtTheEndOfTheInput) {
  LinkWatch source(kTwoLinks);
  EXPECT_FALSE(source.take_report(50));
  source.add(piece_of({{1, 5}}), {}, 50);
  EXPECT_FALSE(source.take_report(50.5));
  EXPECT_THAT(source.take_report(50.5, true).value_or(proto::LinkReport()).words(), testing::ElementsAre(5, 0));
  EXPECT_FALSE(source.take_report(51, true));
  EXPECT_TRUE(source.take_report(51.5));

  LinkWatch of_digis;
  of_digis.add(piece_of({}), {}, 0);
  EXPECT_FALSE(of_digis.take_report(5, true));
}

TEST(LinkBoard, SendsItsTableOnceASecondAndRefusesADamagedReport) {
  LinkWatch source(kTwoLinks);
  source.add(piece_of({{1, 5}}), {}, 0);
  const proto::LinkReport report = source.take_report(1).value_or(proto::LinkReport());
  std::array damaged{report, report, report};
  damaged[0].add_links(3);
  damaged[1].set_links(0, 1 << 16);
  damaged[2].set_age_seconds(1, std::numeric_limits<float>::quiet_NaN());
  LinkBoard board;
  for (const proto::LinkReport& each : damaged) EXPECT_THROW(board.add(each, 1), proto::FormatError);
  board.add(report, 1);
  for (int quarter = 0; quarter < 9; ++quarter) {
    proto::Status status;
    board.fill(status, 1 + quarter / 4.0);
    EXPECT_EQ(status.links().bytes(), 20);
    EXPECT_EQ(status.link_table().links_size(), quarter % 4 == 0 ? 2 : 0);
  }
}

TEST(LinkBoard, StandsStillWhenTheRunHasEnded) {
  LinkWatch source(kTwoLinks);
  source.add(piece_of({{1, 5}, {2, 5}}), {}, 0);
  LinkBoard board;
  board.add(source.take_report(1).value_or(proto::LinkReport()), 1);
  proto::Status status;
  status.set_state(proto::Status::STATE_DONE);
  board.fill(status, 100);
  EXPECT_EQ(status.links().silent(), 0);
  EXPECT_EQ(status.links().bytes_per_second().least(), 20);
}

TEST(LinkBoard, KeepsTheStatusSmallHoweverManyLinksAreSilent) {
  proto::Status status;
  add_links(status, kMadeLinks);
  EXPECT_EQ(status.links().silent(), kMadeLinks);
  EXPECT_LT(status.links().ByteSizeLong(), 2000);
  EXPECT_LT(status.link_table().ByteSizeLong(), 13 * kMadeLinks);
}

}  // namespace
}  // namespace fles::farm::test
