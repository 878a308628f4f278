// What daemons tell of themselves: quality, totals and log lines.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <random>
#include <sstream>

#include "proto/bytes.hpp"
#include "services/monitor/histogram.hpp"
#include "services/monitor/quality.hpp"
#include "services/monitor/totals.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/text.hpp"

namespace fles::farm {
namespace {

using testing::ElementsAre;
using testing::MatchesRegex;

TEST(Histograms, CountAValueUpToItsBoundAndKeepNanOutOfTheSums) {
  constexpr std::array kBounds{1.0, 2.0};
  proto::Histogram histogram;
  for (const double value : {-1.0, 1.0, 1.5, 7.0}) observe(histogram, kBounds, value);
  EXPECT_THAT(histogram.counts(), ElementsAre(2, 1, 1));
  EXPECT_DOUBLE_EQ(mean(histogram), 2.125);
  EXPECT_NEAR(deviation(histogram), 2.966, 1e-3);
  observe(histogram, kBounds, std::numeric_limits<double>::quiet_NaN());
  EXPECT_THAT(histogram.counts(), ElementsAre(2, 1, 2));
  EXPECT_EQ(histogram.sum(), 8.5);
}

TEST(Quality, HasTheMassWindowOfTheNarrowestCuts) {
  const proto::Status::Channel channel =
      describe({.name = "k0s", .cuts = {{"mass", 0.4F, 0.535F}}, .final_cuts = {{"mass", 0.465F}}});
  EXPECT_NEAR(channel.least_mass(), 0.465, 1e-6);
  EXPECT_NEAR(channel.most_mass(), 0.535, 1e-6);
}

/// Slice `number` has the core [100, 200) of each 200 ns.
proto::Record made_record(std::int64_t number, std::mt19937& random) {
  proto::Record record;
  proto::Slice& slice =
      number % 5 == 4 ? *record.mutable_lost()->mutable_slice() : *record.mutable_result()->mutable_slice();
  slice.set_number(number);
  slice.set_since_ns(number == 0 ? -kMaxTimeNs : 200 * number);
  slice.mutable_core()->set_begin_ns(200 * number + 100);
  slice.mutable_core()->set_end_ns(200 * number + 200);
  slice.set_hits(10);
  if (record.has_lost()) return record;
  if (number == 1) slice.add_missing_sources(0);
  record.mutable_result()->mutable_counts()->add_lines()->set_seen(2);
  proto::Quality quality;
  observe(*quality.mutable_tracks_per_event(), kTrackCountBounds, static_cast<double>(random() % 1200));
  record.mutable_result()->set_quality(quality.SerializeAsString());
  return record;
}

TEST(Totals, AreTheSameHoweverTheStoresShareTheSlices) {
  std::mt19937 random(1);
  proto::Totals whole;
  std::array<proto::Totals, 3> stores;
  for (std::int64_t number = 0; number < 100; ++number) {
    const proto::Record record = made_record(number, random);
    add(whole, record);
    add(stores.at(random() % stores.size()), record);
  }
  proto::Totals joined;
  for (const proto::Totals& store : stores) add(joined, store);
  EXPECT_EQ(joined.quality().SerializeAsString(), whole.quality().SerializeAsString());
  EXPECT_EQ(joined.hits(), 800);
  EXPECT_EQ(joined.counts().lines(0).seen(), 160);
  EXPECT_EQ(joined.slices_incomplete(), 1);
  EXPECT_EQ(entries(joined.times().tracking()), 80);
  EXPECT_EQ(entries(joined.times().hit_finding()), 0);
  EXPECT_NEAR(joined.times().live_seconds(), 15'700e-9, 1e-15);
  EXPECT_NEAR(joined.times().lost_seconds(), 4200e-9, 1e-15);
}

TEST(Totals, RefuseADamagedQuality) {
  proto::Record record;
  record.mutable_result()->set_quality("\xff");
  proto::Totals totals;
  EXPECT_THROW(add(totals, record), proto::FormatError);
  EXPECT_EQ(totals.ByteSizeLong(), 0);
}

TEST(Printable, KeepsTextAndSpellsOutAllElse) {
  EXPECT_EQ(printable("K⁰ → π⁺π⁻ 😀"), "K⁰ → π⁺π⁻ 😀");
  EXPECT_EQ(printable("a\n\x1b[2J\x7f"), R"(a\x0a\x1b[2J\x7f)");
  EXPECT_EQ(printable("\xc2\x9b \xc0 \xe2\x82"), "\\x9b \uFFFD \uFFFD");
}

/// What `job` logs.
template <class Job>
std::vector<std::string> lines_of(const std::string& format, const Job& job) {
  testing::internal::CaptureStdout();
  log::open("worker 3", "info", format);
  log::set_run(0xabc);
  job();
  std::istringstream text(testing::internal::GetCapturedStdout());
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

TEST(Log, CarriesDaemonRunAndSlice) {
  const auto job = [] {
    log::debug("Not shown");
    log::info(log::Slice{7}, "It said {}", "\"no\"\n");
  };
  EXPECT_THAT(lines_of("text", job),
              ElementsAre(testing::EndsWith(R"([worker 3, run 0000000000000abc, slice 7] It said "no"\x0a)")));
  EXPECT_THAT(lines_of("json", job),
              ElementsAre(testing::AllOf(
                  MatchesRegex(R"(\{"time":"[-0-9]{10}T[0-9:.]{12}Z",.*)"),
                  testing::EndsWith(R"("level":"info","daemon":"worker 3","run":"0000000000000abc","slice":7,)"
                                    R"("message":"It said \"no\"\\x0a"})"))));
}

TEST(Log, CountsAWarningThatRepeats) {
  const std::vector<std::string> lines = lines_of("text", [] {
    for (std::uint64_t slice = 0; slice < 100; ++slice) log::warning(log::Slice{slice}, "Failed at try {}", slice);
    log::warning("Another kind");
    log::summarise();
    log::summarise();
    log::warning("Failed at try {}", "one, after a pause");
  });
  ASSERT_EQ(lines.size(), 8);
  EXPECT_THAT(lines[4], testing::EndsWith("slice 4] Failed at try 4"));
  EXPECT_THAT(lines[5], testing::EndsWith("] Another kind"));
  EXPECT_THAT(lines[6], testing::EndsWith("slice 99] 95 more of this kind, the last: Failed at try 99"));
  EXPECT_THAT(lines[7], testing::EndsWith("] Failed at try one, after a pause"));
}

}  // namespace
}  // namespace fles::farm
