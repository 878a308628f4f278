// Every kind of input, through `fles reco`, `fles farm` and `fles convert`.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <set>
#include <zmq.hpp>

#include "io/hits/hit_reader.hpp"
#include "io/setup/setup_file.hpp"
#include "io/slices/slice_file.hpp"
#include "io/text/table_reader.hpp"
#include "reco/hit_finder.hpp"
#include "tests/io/flesnet/archives.hpp"
#include "tests/services/farm/harness.hpp"

namespace fles::farm::test {
namespace {

namespace fs = std::filesystem;
using io::test::contents;
using io::test::kSample;
using testing::HasSubstr;
using testing::MatchesRegex;

const fs::path kSetup = FLES_SOURCE_DIR "/config/setup.toml";
const Arguments kTinySlices{"--sources", "3", "--builders", "2", "--workers", "2", "--slice-ns", "1"};
/// Over three windows.
const Arguments kCollisions{"--events", "12", "--rate", "3e6", "--seed", "5"};

class Inputs : public testing::Test {
 protected:
  [[nodiscard]] Arguments job(const std::string& command, const Arguments& input, const std::string& out) const {
    return Arguments{command, "--out", scratch / out, "--menu", io::test::kSampleMenu, "--backend", "simd"} + input;
  }

  /// The standard output of a command that must succeed.
  static std::string run(const Arguments& arguments) {
    Process process(arguments);
    EXPECT_EQ(process.wait(), 0);
    EXPECT_EQ(process.errors(), "");
    return process.output();
  }

  [[nodiscard]] std::string error_of(const Arguments& arguments) const {
    Process process(arguments);
    EXPECT_GT(process.wait(), 0);
    return scratch.relative(process.errors());
  }

  [[nodiscard]] std::uint64_t figure(const std::string& out, const std::string& key) const {
    const std::string summary = contents(scratch / out / "summary.json");
    return std::stoull(summary.substr(summary.find('"' + key + "\":") + key.size() + 3));
  }

  [[nodiscard]] std::string result(const std::string& out) const {
    std::string all = io::test::invariant_part(scratch / out);
    for (const char* name : {"hits.csv", "selected_digis.slices", "flagged_digis.slices"}) {
      all += contents(scratch / out / name);
    }
    return all;
  }

  [[nodiscard]] std::vector<std::vector<std::uint64_t>> tracks(const std::string& out) const {
    std::vector<std::vector<std::uint64_t>> all;
    for (io::TableReader table(scratch / out / "tracks.csv", {"hit_ids", "track_id"}); table.next_row();) {
      std::istringstream ids{std::string(table.text(0))};
      all.emplace_back(std::istream_iterator<std::uint64_t>(ids), std::istream_iterator<std::uint64_t>());
    }
    return all;
  }

  [[nodiscard]] Arguments simulated_digis(const Arguments& options = kCollisions) const {
    run(Arguments{"convert", "--simulate", "--setup", setup_file, "--out", digis_file} + options);
    return {"--setup", setup_file, digis_file};
  }

  static Digis digis_in(const fs::path& path) {
    Digis digis;
    for (io::SliceReader<Digis> reader(path); reader.read(digis) == io::SourceState::kMore;) {
    }
    return digis;
  }

  void write_digis(const Digis& digis) const {
    io::SliceWriter<Digis> writer(digis_file);
    writer.append(sorted_by_time(digis));
    writer.sync();
    writer.publish();
  }

  /// For any slicing, and as from the hits of the whole input.
  void expect_one_result(const Arguments& input) const {
    run(job("reco", input, "reco"));
    run(job("reco", input + Arguments{"--slice-ns", "1"}, "tiny"));
    run(job("farm", input + kTinySlices, "farm"));
    EXPECT_TRUE(result("tiny") == result("reco"));
    EXPECT_TRUE(result("farm") == result("reco"));

    const fles::Setup setup = io::read_setup(setup_file);
    const Digis digis = digis_in(digis_file);
    const Hits hits = HitFinder(setup).run(digis);
    EXPECT_EQ(figure("farm", "digis"), digis.size());
    EXPECT_EQ(figure("farm", "hits"), hits.size());
    run(Arguments{"convert", "--out", scratch / "hits.csv"} + input);
    EXPECT_TRUE(io::read_hits(scratch / "hits.csv", setup) == hits);
    run(job("reco", {"--setup", setup_file, scratch / "hits.csv"}, "of-hits"));
    for (const char* table : {"tracks.csv", "events.csv", "candidates.csv", "selected_hits.csv"}) {
      EXPECT_TRUE(contents(scratch / "of-hits" / table) == contents(scratch / "reco" / table)) << table;
    }
    EXPECT_GT(figure("farm", "tracks"), 100U);
  }

  io::test::Scratch scratch;
  fs::path setup_file = kSetup;
  fs::path digis_file = scratch / "digis.slices";
};

TEST_F(Inputs, DigisGiveOneResultFromAFileAndFromTheSimulator) {
  expect_one_result(simulated_digis());
  EXPECT_THAT(contents(scratch / "farm/summary.json"), HasSubstr(R"("input": "digis")"));
  EXPECT_GT(figure("farm", "slices"), 2U);
  run(job("farm", Arguments{"--simulate", "--sources", "2"} + kCollisions, "simulated"));
  EXPECT_TRUE(result("simulated") == result("reco"));
}

TEST_F(Inputs, HitsAreFoundInWindowsThatHaveNoDigi) {
  // All clocks are ahead by more than a window, and every digi comes twice.
  Digis digis = digis_in(simulated_digis({"--events", "3", "--noise-hz", "0"}).back());
  std::string constants;
  for (const std::uint32_t address : std::set(digis.address.begin(), digis.address.end())) {
    constants += "[[module]]\naddress = " + std::to_string(address) + "\ntime_offset = 3000\n";
  }
  digis.append(digis_in(digis_file), 0, digis.size());
  write_digis(digis);
  fs::copy(kSetup.parent_path() / "field.csv.zst", scratch / "field.csv.zst");
  setup_file = scratch.write("setup.toml", contents(kSetup) + constants);
  expect_one_result({"--setup", setup_file, digis_file});
}

TEST_F(Inputs, AResultFromDigisHasItsTracksHitsAndCanBeReprocessed) {
  const Arguments input = simulated_digis();
  run(job("farm", input + kTinySlices + Arguments{"--keep", "selected"}, "first"));
  const auto kept = tracks("first");
  ASSERT_GT(kept.size(), 100U);
  std::set<std::uint64_t> named;
  for (const auto& track : kept) named.insert(track.begin(), track.end());
  const fles::Setup setup = io::read_setup(setup_file);
  const Hits hits = io::read_hits(scratch / "first/hits.csv", setup);
  EXPECT_TRUE(std::set(hits.id.begin(), hits.id.end()) == named);

  const Digis selected = digis_in(scratch / "first/selected_digis.slices");
  EXPECT_LT(selected.size(), digis_in(digis_file).size());
  const Hits raw = io::read_hits(scratch / "first/selected_hits.csv", setup);
  const std::set raw_ids(raw.id.begin(), raw.id.end());
  const auto is_raw = [&](const Hit& hit) { return raw_ids.contains(hit.id); };
  EXPECT_TRUE(sorted_by_time(io::test::filtered(HitFinder(setup).run(selected), is_raw)) == raw);

  // Without the other collisions, a doubtful hit may go to another track.
  run(job("reco", {"--setup", setup_file, scratch / "first/selected_digis.slices"}, "again"));
  const auto again = tracks("again");
  const std::set found(again.begin(), again.end());
  EXPECT_GT(std::ranges::count_if(kept, [&](const auto& track) { return found.contains(track); }), 0.99 * kept.size());

  // A result from hits in its place leaves nothing of it.
  run(job("reco", {"--setup", setup_file, scratch / "first/selected_hits.csv"}, "again"));
  EXPECT_EQ(io::test::names_in(scratch / "again"), io::test::result_files({"field_used.csv", "original_events.csv"}));
}

TEST_F(Inputs, TheFarmFindsTheTrueTracksInASimulatedArchive) {
  run(Arguments{"simulate", "--setup", kSetup, "--out", scratch / "set", "--format", "csv", "--format", "tsa"} +
      kCollisions);
  run(job("farm", Arguments{"--setup", scratch / "set/setup.toml", scratch / "set/digis.tsa"} + kTinySlices, "farm"));

  std::vector<std::pair<std::uint64_t, int>> hits;
  for (io::TableReader table(scratch / "set/hits.csv", {"finder_id", "station"}); table.next_row();) {
    hits.emplace_back(table.get<std::uint64_t>(0), table.get<std::int64_t>(1));
  }
  std::multimap<std::uint64_t, std::uint64_t> particles_of;
  std::map<std::uint64_t, std::set<int>> stations_of;
  for (io::TableReader table(scratch / "set/truth_hits.csv", {"hit_id", "particle_id"}); table.next_row();) {
    const auto [id, station] = hits.at(table.get<std::uint64_t>(0));
    stations_of[particles_of.emplace(id, table.get<std::uint64_t>(1))->second].insert(station);
  }
  std::set<std::uint64_t> found;
  double ghosts = 0;
  for (const auto& track : tracks("farm")) {
    std::map<std::uint64_t, std::size_t> shares;
    for (const std::uint64_t id : track) {
      for (auto [link, end] = particles_of.equal_range(id); link != end; ++link) ++shares[link->second];
    }
    std::erase_if(shares, [&](const auto& share) { return share.second * 10 < track.size() * 7; });
    for (const auto& share : shares) found.insert(share.first);
    ghosts += shares.empty() ? 1 : 0;
  }
  std::erase_if(stations_of, [](const auto& particle) { return particle.second.size() < 5; });
  ASSERT_GT(stations_of.size(), 300U);
  const auto is_found = [&](const auto& particle) { return found.contains(particle.first); };
  EXPECT_GT(std::ranges::count_if(stations_of, is_found), 0.93 * stations_of.size());
  EXPECT_LT(ghosts, 0.03 * figure("farm", "tracks"));

  // The folder needs no setup, its own hits.csv is safe, and that of a result is no input.
  EXPECT_THAT(error_of(job("farm", {"--setup", kSetup, scratch / "set/digis.tsa"}, "set")),
              testing::StartsWith("fles: set/hits.csv: it would be replaced"));
  fs::remove(scratch / "set/hits.csv");
  for (int pass = 0; pass < 2; ++pass) run(job("reco", {scratch / "set"}, "set"));
  EXPECT_TRUE(result("set") == result("farm"));
}

TEST_F(Inputs, HitsGiveTheSameFromASliceFileWhateverItsName) {
  run({"convert", kSample, "--out", scratch / "packed.txt"});
  run(job("reco", {kSample}, "reco"));
  run(job("farm", Arguments{"--setup", kSample / "setup.toml", scratch / "packed.txt"} + kTinySlices, "farm"));
  EXPECT_TRUE(io::test::invariant_part(scratch / "farm") == io::test::invariant_part(scratch / "reco"));
  EXPECT_THAT(contents(scratch / "farm/summary.json"), HasSubstr(R"("input": "hits")"));
}

TEST_F(Inputs, ACutOffFileGivesTheResultOfItsWholeRecordsAndThenFails) {
  const Arguments input = simulated_digis();
  Digis digis = digis_in(digis_file);
  ASSERT_GT(digis.size(), io::kSliceRecordRows);
  digis.resize(io::kSliceRecordRows + 500);
  digis.address[0] = 0;
  write_digis(digis);
  fs::resize_file(digis_file, fs::file_size(digis_file) - 100);
  const std::string cut =
      "fles: digis.slices: the file is cut off after 1 whole records; what came before that has been written\n";
  EXPECT_EQ(error_of(job("reco", input, "reco")), cut);
  Process farm(job("farm", input + kTinySlices, "farm"));
  EXPECT_EQ(farm.wait(), 1);
  EXPECT_EQ(scratch.relative(farm.errors()), cut);
  EXPECT_THAT(farm.output(), HasSubstr("Losses:     digis_unknown 1\n"));
  EXPECT_EQ(figure("farm", "digis"), io::kSliceRecordRows);
  EXPECT_THAT(contents(scratch / "farm/summary.json"), HasSubstr("input_fault"));
  EXPECT_TRUE(result("farm") == result("reco"));

  // With no whole record there is nothing that should replace a result.
  fs::resize_file(digis_file, 100);
  EXPECT_THAT(error_of(job("reco", input, "reco")), HasSubstr("cut off after 0 whole records\n"));
  EXPECT_TRUE(result("farm") == result("reco"));
}

TEST_F(Inputs, DigisInASetupWithFurtherDetectorsGiveAWarning) {
  write_digis({});
  for (const char* command : {"reco", "farm"}) {
    Process process(job(command, {"--setup", kSetup.parent_path() / "cbm-charm.toml", digis_file}, command));
    EXPECT_EQ(process.wait(), 0);
    EXPECT_THAT(process.errors(), MatchesRegex("[^\n]*no track will be identified[^\n]*\n"));
  }
}

// Never regenerate these files: they stand for digis that users have kept, with strips numbered on the centre line.
TEST_F(Inputs, DigisOfSliceFileVersion2GiveTheirTracksWithTheirOwnSetup) {
  run(job("reco", {FLES_SOURCE_DIR "/tests/services/farm/digis-v2"}, "reco"));
  EXPECT_EQ(figure("reco", "hits"), 3139U);
  EXPECT_NEAR(figure("reco", "tracks"), 240, 5);
}

TEST_F(Inputs, RawDataThatDoNotFitTheSetupEndWithAnErrorButNoiseDoesNot) {
  run({"simulate", "--setup", kSetup, "--out", scratch / "set", "--format", "tsa", "--events", "30", "--rate", "1e6"});
  setup_file = scratch.write("set/wrong.toml",
                             io::test::replaced(contents(scratch / "set/setup.toml"), "\"edge\"", "\"centre\""));
  for (const char* command : {"reco", "farm"}) {
    EXPECT_THAT(error_of(job(command, {"--setup", setup_file, scratch / "set/digis.tsa"}, command)),
                MatchesRegex("fles: collisions have left [0-9]+ hits but only [0-9]+ long "
                             "tracks[^\n]*strip_numbering[^\n]*channel_map[^\n]*\n"));
  }
  const fs::path quiet = scratch.write("quiet", "event 0 1\n22 0 0 1\n");
  run(job("reco",
          {"--simulate", "--collisions", quiet, "--events", "3", "--noise-hz", "1e5", "--hot-channels", "0.002"},
          "noise"));
  EXPECT_GT(figure("noise", "hits"), 20'000U);
}

TEST_F(Inputs, HitsBesideRawDataIdentifyItsTracks) {
  setup_file = kSetup.parent_path() / "cbm-electron.toml";
  run({"simulate", "--setup", setup_file, "--out", scratch / "set", "--format", "tsa", "--events", "4", "--rate",
       "1e6"});
  const Arguments input{"--setup", scratch / "set/setup.toml", scratch / "set/digis.tsa"};
  run(job("reco", input, "reco"));
  run(job("farm", input + kTinySlices, "farm"));
  EXPECT_TRUE(result("farm") == result("reco"));
  EXPECT_TRUE(contents(scratch / "farm/identities.csv") == contents(scratch / "reco/identities.csv"));
  std::uint64_t timed = 0;
  for (io::TableReader table(scratch / "reco/identities.csv", {"track_id", "tof_hits"}); table.next_row();)
    timed += table.get<std::uint64_t>(1) > 0 ? 1 : 0;
  EXPECT_GT(3 * timed, figure("reco", "tracks"));
  EXPECT_GT(timed, 30U);
}

TEST_F(Inputs, ChoicesThatMakeNoSenseAreNamed) {
  const fs::path archive = scratch.write("a.tsa", io::flesnet::test::Speller().tsa({}));
  for (const auto& [input, cause] : std::vector<std::pair<Arguments, std::string>>{
           {{}, "INPUT or --simulate is required"},
           {{kSample / "hits.csv.zst"}, "needs a setup"},
           {{"--setup", kSetup, scratch / ""}, "the folder has none of hits.csv"},
           {{kSample, "--events", "3"}, "--events requires --simulate"},
           {{scratch / "absent"}, "absent: cannot open"},
           {{kSample, "--simulate"}, "excludes"},
           {{kSample, "--timeslices", "1"}, "for flesnet's data"},
           {{kSample, "--duration", "1"}, "a duration is for a publisher"},
           {{kSample, kSample}, "only flesnet's archives"},
           {{"--setup", kSetup, archive}, "a.tsa: flesnet's data need a mapping"},
           {{"--simulate", "--sources", "2"}, "only one source"}}) {
    EXPECT_THAT(error_of(job("farm", input, "out")), MatchesRegex("fles: [^\n]*" + cause + "[^\n]*\n"));
  }
}

/// A publisher on loopback, for the command that is the parameter.
class LiveInput : public Inputs, public testing::WithParamInterface<const char*> {
 protected:
  LiveInput() {
    publisher.set(zmq::sockopt::linger, 0);
    publisher.bind("tcp://127.0.0.1:*");
  }

  [[nodiscard]] Arguments live_job(const Arguments& options) const {
    const std::string address = publisher.get(zmq::sockopt::last_endpoint);
    return job(GetParam(), Arguments{"--setup", kSetup, "--mapping", io::flesnet::test::kMcbm, address} + options,
               "out");
  }

  /// Each has 8 digis in its core.
  void publish(const std::vector<std::uint64_t>& timeslices) {
    zmq::message_t subscription;
    wait_until([&] { return publisher.recv(subscription, zmq::recv_flags::dontwait).has_value(); });
    for (const std::uint64_t index : timeslices) {
      publisher.send(zmq::buffer(io::flesnet::test::Speller().message(io::flesnet::test::record(index))));
    }
  }

  zmq::context_t context;
  zmq::socket_t publisher{context, zmq::socket_type::xpub};
};

TEST_P(LiveInput, EndsAfterANumberOfTimeslicesAndTellsItsLosses) {
  Process process(live_job({"--timeslices", "2"}));
  publish({7, 9, 10});
  ASSERT_EQ(process.wait(), 0) << process.errors();
  EXPECT_EQ(figure("out", "digis"), 16U);
  EXPECT_EQ(figure("out", "timeslices_missing"), io::flesnet::test::kDurationNs) << "the time comes first";
  EXPECT_THAT(process.output(), testing::ContainsRegex("Losses: [^\n]*timeslices_missing 1"));
}

TEST_P(LiveInput, EndsAfterADurationOfSilence) {
  run(live_job({"--duration", "0.01"}));
  EXPECT_EQ(figure("out", "digis"), 0U);
}

TEST_P(LiveInput, EndsWithAWholeResultOnCtrlC) {
  Process process(live_job({}));
  process.wait_for_output("Ctrl-C");
  publish({7});
  // The terminal's signal must not reach the daemons.
  for (const auto& [pid, name] : process.children()) EXPECT_EQ(name == "source" ? ::getpgid(pid) : pid, pid);
  process.signal(SIGINT);
  ASSERT_EQ(process.wait(), 0) << process.errors();
  EXPECT_THAT(figure("out", "digis"), testing::AnyOf(0U, 8U));
}

INSTANTIATE_TEST_SUITE_P(Commands, LiveInput, testing::Values("reco", "farm"));

}  // namespace
}  // namespace fles::farm::test
