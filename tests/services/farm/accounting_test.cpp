// Live time, ids and draws, and the files that a command must spare, through whole commands.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>
#include <zmq.hpp>

#include "io/text/table_reader.hpp"
#include "tests/io/flesnet/archives.hpp"
#include "tests/services/farm/fixture.hpp"

namespace fles::farm::test {
namespace {

namespace fs = std::filesystem;
using io::flesnet::test::Record;
using io::flesnet::test::Speller;
using io::test::replaced;
using testing::HasSubstr;
using Json = nlohmann::json;
using Texts = std::vector<std::string>;

class Accounting : public FarmTest {
 protected:
  [[nodiscard]] Json summary(const std::string& out) const {
    return Json::parse(contents(scratch / out / "summary.json"));
  }

  [[nodiscard]] Texts column(const std::string& table, const std::string& name) const {
    Texts cells;
    for (io::TableReader reader(scratch / table, {name, table.ends_with("ledger.csv") ? "slice" : "z"});
         reader.next_row();)
      cells.emplace_back(reader.text(0));
    return cells;
  }

  /// Into the folder "set".
  void simulate(const Arguments& options) const {
    const std::string shipped = FLES_SOURCE_DIR "/config/setup.toml";
    run(Arguments{"simulate", "--setup", shipped, "--out", scratch / "set"} + options);
  }

  /// Timeslices that hold a few collisions each.
  [[nodiscard]] std::vector<Record> simulate_timeslices() const {
    simulate(
        {"--events", "30", "--rate", "2e4", "--noise-hz", "2", "--format", "tsa", "--start-ns", "1700000000000000000"});
    return io::flesnet::test::records_of(contents(scratch / "set/digis.tsa"));
  }

  [[nodiscard]] Arguments raw_job(const std::string& command, const std::string& input, const std::string& out) const {
    return {command,
            "--setup",
            scratch / "set/setup.toml",
            "--mapping",
            scratch / "set/mapping.toml",
            input,
            "--out",
            scratch / out,
            "--backend",
            "simd"};
  }

  [[nodiscard]] Json run_on(const std::vector<Record>& records, const std::string& command = "reco") const {
    run(raw_job(command, scratch.write("a.tsa", Speller().tsa(records)), "out"));
    return summary("out");
  }
};

TEST_F(Accounting, TwoConsumersCountEachCollisionAndNanosecondOnce) {
  const std::vector<Record> records = simulate_timeslices();
  ASSERT_GE(records.size(), 5U);
  const Json whole = run_on(records);
  EXPECT_EQ(whole["live_fraction"], 1.0);
  EXPECT_EQ(whole["live_beam_fraction"], 1.0);
  EXPECT_NEAR(whole["live_time_ns"].get<double>(), static_cast<double>(records.size() * records[0].duration_ns),
              static_cast<double>(window_ns));

  std::array<std::vector<Record>, 2> shares;
  for (const Record& record : records) shares.at(record.index % 2).push_back(record);
  const Json even = run_on(shares[0]);
  const Json odd = run_on(shares[1], "farm");
  for (const char* key : {"events", "tracks", "live_time_ns"})
    EXPECT_EQ(even[key].get<int>() + odd[key].get<int>(), whole[key]) << key;
  EXPECT_EQ(odd["losses"]["timeslices_missing"], shares[1].size() - 1);
  EXPECT_EQ(odd["lost_time_ns_by_reason"]["timeslices_missing"], odd["dead_time_ns"]);
  EXPECT_LT(odd["live_fraction"], 0.7);
}

TEST_F(Accounting, TimeThatLacksALinkIsIncompleteUnlessTheLinkIsMasked) {
  std::vector<Record> records = simulate_timeslices();
  const Json whole = run_on(records);
  auto& blocks = records.at(2).blocks;
  const std::string link = fmt::format("0x{:04x}", blocks.back()[0].descriptor.eq_id);
  blocks.pop_back();
  auto& bad = records.at(4).blocks[0].at(2).descriptor;
  bad.flags |= 1;
  bad.crc ^= 1;
  const std::uint64_t microslice_ns = records[4].blocks[0].at(3).descriptor.idx - bad.idx;
  for (const char* command : {"reco", "farm"}) {
    const Json result = run_on(records, command);
    EXPECT_EQ(result["lost_time_ns_by_reason"],
              (Json{{"components_missing", records[2].duration_ns}, {"microslices_bad_crc", microslice_ns}}));
    EXPECT_EQ(result["incomplete_time_ns_by_link"].size(), 2U);
    EXPECT_EQ(result["incomplete_time_ns_by_link"][link], records[2].duration_ns);
    EXPECT_EQ(result["live_time_ns"].get<int>() + result["incomplete_time_ns"].get<int>(), whole["live_time_ns"]);
    EXPECT_THAT(column("out/ledger.csv", "links"), testing::Contains(link));
  }
  scratch.write("set/mapping.toml", replaced(contents(scratch / "set/mapping.toml"), "{eq_id = " + link,
                                             "{masked = true, eq_id = " + link));
  EXPECT_EQ(run_on(records)["incomplete_time_ns"], microslice_ns);
}

TEST_F(Accounting, AConvertedInputKeepsItsLossesAndACutOneEndsAtItsLastRow) {
  std::vector<Record> records = simulate_timeslices();
  records.erase(records.begin() + 2);
  records.at(3).blocks.pop_back();
  const Json direct = run_on(records);
  const auto converted = [&](const std::string& name) {
    run({"convert", "--setup", scratch / "set/setup.toml", "--mapping", scratch / "set/mapping.toml", scratch / "a.tsa",
         "--out", scratch / name});
    return Arguments{"reco", "--setup", scratch / "set/setup.toml", scratch / name, "--out", scratch / "again"};
  };
  for (const char* name : {"a.slices", "a.csv"}) {
    run(converted(name));
    for (const char* key : {"live_time_ns", "lost_time_ns_by_reason", "incomplete_time_ns_by_link", "tracks"})
      EXPECT_EQ(summary("again")[key], direct[key]) << name << ' ' << key;
  }
  EXPECT_THAT(contents(scratch / "a.csv.losses"), testing::StartsWith("fles-losses 1\n"));

  const Arguments job = converted("a.slices");
  fs::resize_file(scratch / "a.slices", fs::file_size(scratch / "a.slices") / 2);
  EXPECT_THAT(error_of(job), HasSubstr("cut off"));
  EXPECT_NE(std::stoll(column("again/ledger.csv", "end_ns").back()) % window_ns, 0) << "its last window is not whole";
}

TEST_F(Accounting, LossesShowWhileALiveRunLastsAndOutliveItsDrain) {
  const std::vector<Record> records = simulate_timeslices();
  zmq::context_t context;
  zmq::socket_t publisher(context, zmq::socket_type::xpub);
  publisher.set(zmq::sockopt::linger, 0);
  publisher.bind("tcp://127.0.0.1:*");
  Process farm(raw_job("farm", publisher.get(zmq::sockopt::last_endpoint), "out"));
  zmq::message_t subscription;
  wait_until([&] { return publisher.recv(subscription, zmq::recv_flags::dontwait).has_value(); });
  for (const std::size_t place : {0, 1, 3, 4}) publisher.send(zmq::buffer(Speller().message(records.at(place))));
  wait_until([&] {
    return http_get(farm.metrics_url()).find("fles_input_losses_total{reason=\"timeslices_missing\"} 1\n") !=
           std::string::npos;
  });
  const std::string output = farm.output();
  const std::size_t address = output.find("127.0.0.1:", output.find("Scheduler: "));
  run({"ctl", "drain", "--scheduler",
       output.substr(address, output.find_first_not_of("0123456789.:", address) - address)});
  ASSERT_EQ(farm.wait(), 0) << farm.errors();
  EXPECT_EQ(summary("out")["losses"]["timeslices_missing"], 1);
  EXPECT_NEAR(summary("out")["dead_time_ns"].get<double>(), static_cast<double>(records[2].duration_ns),
              static_cast<double>(window_ns));
}

TEST_F(Accounting, AStrayHitAddsNoLiveTimeAndALongerRunIsRefused) {
  constexpr std::int64_t kNow = 1'700'000'000'000'000'000;
  Hits hits = collisions_at({kNow, kNow + 3 * window_ns});
  io::write_hits(hits_file, hits);
  run(job("reco", "clean"));
  hits.time_ns[100] = 0;
  io::write_hits(hits_file, hits);
  for (const char* command : {"reco", "farm"}) {
    run(job(command, "stray"));
    EXPECT_LE(summary("stray")["live_time_ns"], summary("clean")["live_time_ns"].get<std::int64_t>() + window_ns);
  }
  for (const std::string& id : column("stray/tracks.csv", "track_id")) EXPECT_GT(std::stoll(id), 0);
  io::write_hits(hits_file, collisions_at({kNow, kNow + kLongestRunNs + window_ns}));
  for (const char* command : {"reco", "farm"}) EXPECT_THAT(error_of(job(command, "long")), HasSubstr("30 days"));
}

TEST_F(Accounting, PrescalesDrawAnewInEachFileAndAlikeInAReprocessing) {
  menu_file = scratch.write("menu.toml", "[[line]]\nname = 'half'\nprescale = 2\n");
  setup_file = scratch / "set/setup.toml";
  std::set<Texts> draws;
  for (const char* seed : {"1", "2"}) {
    simulate({"--events", "24", "--rate", "1e6", "--noise-hz", "0", "--seed", seed});
    hits_file = scratch / "set/hits.csv";
    run(job("reco", "first"));
    Texts selected = column("first/events.csv", "selected");
    selected.resize(20);
    EXPECT_TRUE(draws.insert(selected).second);
  }
  const Json first = summary("first");
  ASSERT_GT(first["events_selected"], 4);

  // The folder needs nothing else.
  fs::remove_all(scratch / "set");
  fs::rename(scratch / "first", scratch / "moved");
  setup_file = scratch / "moved/setup_used.toml";
  hits_file = scratch / "moved/selected_hits.csv";
  run(job("reco", "again"));
  const Json again = summary("again");
  EXPECT_EQ(again["provenance"]["setup_checksum"], first["provenance"]["setup_checksum"]);
  EXPECT_EQ(again["events_selected"], first["events_selected"]);
  for (const char* key : {"live_time_ns", "lines", "events"}) EXPECT_EQ(again["original"][key], first[key]) << key;
  const auto of_selected = [&](const std::string& table, const std::string& name) {
    Texts cells;
    const Texts selected = column(table, "selected");
    for (std::size_t row = 0; const std::string& cell : column(table, name)) {
      if (selected[row++] == "1") cells.push_back(cell);
    }
    return cells;
  };
  EXPECT_EQ(of_selected("again/events.csv", "original_event_id"), of_selected("moved/events.csv", "event_id"));
}

TEST_F(Accounting, NoCommandReplacesAnInputOrAFileOfTheUser) {
  simulate({"--events", "3", "--format", "slices,tsa"});
  const Arguments reco{"reco", scratch / "set", "--backend", "simd", "--out"};
  run(reco + Arguments{scratch / "result"});
  const auto expect_spared = [&](const std::string& file, const Arguments& command) {
    const std::string before = contents(scratch / file);
    EXPECT_THAT(error_of(command), HasSubstr(file));
    EXPECT_TRUE(contents(scratch / file) == before) << file;
  };
  fs::create_symlink(scratch / "set/digis.tsa", scratch / "link.tsa");
  for (const char* input : {"set/digis.tsa", "link.tsa"})
    expect_spared("set/digis.tsa", {"convert", scratch / input, "--mapping", scratch / "set/mapping.toml", "--out",
                                    scratch / "set/digis.tsa"});
  expect_spared("result/hits.csv", {"reco", "--setup", scratch / "set/setup.toml", scratch / "result/hits.csv", "--out",
                                    scratch / "result"});
  for (const std::string name : {"menu.toml", "tracks.csv", "summary.json", "field_used.csv"}) {
    fs::remove_all(scratch / "mine");
    fs::create_directory(scratch / "mine");
    scratch.write("mine/" + name, "# Mine\n");
    expect_spared("mine/" + name, reco + Arguments{scratch / "mine"});
  }
  std::ofstream(scratch / "result/menu.toml", std::ios::app) << "# Edited\n";
  expect_spared("result/menu.toml", reco + Arguments{scratch / "result"});
  std::ofstream(scratch / "set/setup.toml", std::ios::app) << "# Edited\n";
  expect_spared("set/setup.toml", {"simulate", "--setup", setup_file, "--events", "1", "--out", scratch / "set"});
}

TEST_F(Accounting, AnyPathWorks) {
  const std::string latin1 = "M\xe4rz %41";
  fs::create_directory(scratch / latin1);
  fs::current_path(scratch / latin1);
  const std::string text = contents(setup_file);
  const std::size_t field = text.find("[field]");
  scratch.write(latin1 + "/setup.toml", text.substr(0, field) + text.substr(text.find("\n[", field)));
  io::write_hits("hits.csv", collisions_at({0}));
  for (const char* command : {"reco", "farm"}) {
    run({command, "--setup", "setup.toml", "hits.csv", "--backend", "simd", "--out", command});
    EXPECT_GT(summary(latin1 + "/" + command)["tracks"], 0);
  }
  fs::current_path("/");
}

}  // namespace
}  // namespace fles::farm::test
