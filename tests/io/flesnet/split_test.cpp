#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>

#include "io/flesnet/inputs.hpp"
#include "io/flesnet/links.hpp"
#include "io/flesnet/replay.hpp"
#include "tests/io/flesnet/archives.hpp"

namespace fles::io::flesnet::test {
namespace {

/// For each timeslice's index, the payloads of each link.
using Payloads = std::map<std::uint64_t, std::map<std::uint16_t, std::string>>;

Payloads words_by_link(const std::string& input, std::size_t most = SIZE_MAX) {
  const std::unique_ptr<TimesliceSource> source = open_timeslices({input}, Order::kAsStored);
  Payloads payloads;
  for (Losses losses; !source->ended() && payloads.size() < most;) {
    const Timeslice* const timeslice = source->next(losses);
    if (timeslice == nullptr) continue;
    std::string buffer;
    for (const Component& component : timeslice->components) {
      for (const Microslice& microslice : component.microslices)
        payloads[timeslice->index][microslice.descriptor.eq_id] += microslice.loaded(buffer).payload;
    }
  }
  return payloads;
}

class SplitArchives : public testing::Test {
 protected:
  std::vector<std::filesystem::path> write(unsigned seed, ArchiveForm form, Split split) {
    DigiWriter writer(scratch / "a.tsa", scratch / "mapping.toml", addresses, form, {1, 4}, split);
    writer.write(random_digis(3000, seed, seed % 2 * kCycleNs, addresses));
    writer.sync();
    writer.publish();
    mapping = read_mapping(scratch / "mapping.toml");
    return names_of_parts(scratch / "a.tsa", split);
  }

  Scratch scratch;
  Mapping mapping;
  std::vector<std::uint32_t> addresses = some_addresses(26);
};

TEST_F(SplitArchives, HoldTheirSharesAndTogetherReadAsTheWhole) {
  for (unsigned seed = 0; seed < 18; ++seed) {
    SCOPED_TRACE(seed);
    const ArchiveForm form{.zstd = seed % 3 == 1, .legacy = seed % 3 == 2};
    const Split split{seed < 9 ? Split::Into::kLinkGroups : Split::Into::kBuildNodes, 1 + seed % 7};
    const std::string whole = write(seed, form, {}).at(0);
    const std::vector<std::filesystem::path> parts = write(seed, form, split);

    std::vector<Payloads> shares(split.parts);
    const std::vector<std::uint32_t> group_of = sources_of_links(mapping, split.parts);
    for (const auto& [index, links] : words_by_link(whole)) {
      for (const auto& [link, words] : links)
        shares[split.into == Split::Into::kLinkGroups ? group_of[link] : index % split.parts][index][link] = words;
    }
    for (std::size_t part = 0; part < parts.size(); ++part) EXPECT_TRUE(words_by_link(parts[part]) == shares[part]);

    const Stream expected = drain(*open_digis({whole}, mapping));
    const Stream merged = drain(*open_digis({parts.begin(), parts.end()}, mapping));
    EXPECT_EQ(merged.error, "");
    EXPECT_EQ(merged.losses, expected.losses);
    EXPECT_TRUE(merged.digis == expected.digis);
  }
}

TEST_F(SplitArchives, AReplayGivesEachConsumerItsArchive) {
  for (const bool legacy : {false, true}) {
    const auto parts = write(3, {.legacy = legacy}, {legacy ? Split::Into::kLinkGroups : Split::Into::kBuildNodes, 3});
    Replay replay("tcp://127.0.0.1:0", 3);
    std::vector<std::future<bool>> consumers;
    for (const std::string& address : replay.addresses()) {
      consumers.push_back(std::async(std::launch::async, [address, expected = words_by_link(parts[consumers.size()])] {
        return words_by_link(address, expected.size()) == expected;
      }));
    }
    EXPECT_GT(replay.run(parts), 30U);
    for (std::future<bool>& consumer : consumers) EXPECT_TRUE(consumer.get());
  }
}

TEST_F(SplitArchives, AReplayEndsWhenItIsStoppedOrItsConsumerHasGone) {
  const auto parts = write(3, {}, {});
  Replay replay("tcp://127.0.0.1:0", 1);
  EXPECT_EQ(replay.run(parts, {.stop = [] { return true; }}), 0U);
  auto consumer = std::async(std::launch::async, words_by_link, replay.addresses()[0], 1);
  EXPECT_EQ(replay.run(parts), words_by_link(parts[0]).size());
  EXPECT_EQ(consumer.get().size(), 1U);

  const auto error_of = [&](const std::string& address) { return scratch.error_of([&] { Replay(address, 2); }); };
  EXPECT_THAT(error_of(replay.addresses()[0]), testing::HasSubstr("Address already in use"));
  EXPECT_THAT(error_of("tcp://127.0.0.1:65535"), testing::HasSubstr("from 0 to 65534"));
}

}  // namespace
}  // namespace fles::io::flesnet::test
