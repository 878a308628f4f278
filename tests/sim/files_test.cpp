#include <gmock/gmock.h>

#include <set>

#include "io/flesnet/digi_reader.hpp"
#include "io/hits/hit_reader.hpp"
#include "io/setup/menu_file.hpp"
#include "io/setup/setup_file.hpp"
#include "io/setup/setup_writer.hpp"
#include "io/slices/slice_file.hpp"
#include "reco/hit_finder.hpp"
#include "sim/collisions/embedding.hpp"
#include "sim/collisions/generator_file.hpp"
#include "sim/output/set_folder.hpp"
#include "tests/cli/process.hpp"
#include "tests/sim/runs.hpp"

namespace fles::sim::test {
namespace {

using io::test::contents;
using io::test::names_in;
using io::test::replaced;
using io::test::Scratch;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kList =
    "# Two collisions\nevent 0 2 3.5\n211 0.1 0.2 3\n-2212 0 -0.5 4\nevent 1 1\n1000020040 1 1 9\n";

// A proton at rest in a frame of beta = 0.6, and an antikaon.
const std::string kUrqmd =
    "UQMD   version:  30400 1000 30400 output_file 14\n"
    "transformation betas (NN,lab,pro)  0.0000000  0.6000000 -0.6000000\n"
    "pvec: r0 rx ry rz p0 px py pz m ityp 2i3 chg lcl# ncl or\n"
    " 2 100\n 0 0 0 0 0 0 0 0\n"
    " 0.1E+03 0 0 0 0.938E+00 0 0 0 0.938 1 1 1 1 1 20\n"
    " 0.1E+03 0 0 0 1.0 0.3 0.1 0.8 0.494 -106 -1 -1 2 1 20\n";

// Two beams make a pion and a K0S, which decays 50 mm on.
const std::string kHepMC =
    "HepMC::Version 3.02.06\nHepMC::Asciiv3-START_EVENT_LISTING\nW Weight\n"
    "E 0 2 6\nU MEV MM\nW 1.0\nA 0 signal_process_id 101\n"
    "P 1 0 2212 0 0 25000 25018 938 4\nP 2 0 2212 0 0 0 938 938 4\nV -1 0 [1,2]\n"
    "P 3 -1 211 100 200 3000 3012 140 1\nP 4 -1 310 0 0 2000 2061 498 2\nV -2 0 [4] @ 0 0 50 60\n"
    "P 5 -2 211 200 0 1000 1030 140 1\nP 6 -2 -211 -200 0 1000 1030 140 1\n"
    "HepMC::Asciiv3-END_EVENT_LISTING\n";

std::vector<Collision> read_all(const std::filesystem::path& path) {
  std::vector<Collision> collisions;
  const std::unique_ptr<GeneratorFile> file = open_generator_file(path);
  while (std::optional<Collision> collision = file->next()) collisions.push_back(*collision);
  return collisions;
}

std::string fault_in(const std::string& text) {
  const Scratch scratch;
  return scratch.error_of([&] { return read_all(scratch.write("in", text)); });
}

Digis drain(io::DigiSource& source) {
  Digis digis;
  while (source.read(digis) != io::SourceState::kEnded) continue;
  return digis;
}

TEST(GeneratorFile, ReadsParticleLists) {
  const Scratch scratch;
  for (const std::string& text : {kList, "\xEF\xBB\xBF" + replaced(replaced(kList, " ", "\t "), "\n", "\r\n\r\n")}) {
    const std::vector<Collision> collisions = read_all(scratch.write("list", text));
    ASSERT_EQ(collisions.size(), 2U);
    EXPECT_EQ(collisions[0][1].pdg, -2212);
    EXPECT_THAT(collisions[0][1].momentum, ElementsAre(0, -0.5, 4));
  }
}

TEST(GeneratorFile, BoostsUrqmdToTheLaboratoryAndTakesItsLastTimeStep) {
  const Scratch scratch;
  const std::string later_step = " 1 200\n 0 0 0 0 0 0 0 0\n 200 0 0 0 1 0 0 0.5 0.138 101 0 0 1 1 20\n";
  const std::vector<Collision> collisions = read_all(scratch.write("f14", kUrqmd + kUrqmd + later_step));
  ASSERT_EQ(collisions.size(), 2U);
  EXPECT_EQ(collisions[0][0].pdg, 2212);
  EXPECT_NEAR(collisions[0][0].momentum[2], 0.75 * 0.938, 1e-12);
  EXPECT_EQ(collisions[0][1].pdg, -321);
  ASSERT_EQ(collisions[1].size(), 1U);
  EXPECT_EQ(collisions[1][0].pdg, 111);
}

TEST(GeneratorFile, StrayCharactersInAnUrqmdHeaderChangeNothingOrAreNamed) {
  const Scratch scratch;
  const std::string two = kUrqmd + kUrqmd;
  int read = 0;
  for (std::size_t at = 0; at < kUrqmd.find(" 2 100"); ++at) {
    for (const char* const stray : {" ", " x ", "\"", "\f", ";"}) {
      const std::string text = std::string(two).insert(at, stray);
      if (fault_in(text) != "no error") continue;
      const std::vector<Collision> collisions = read_all(scratch.write("f14", text));
      ASSERT_EQ(collisions.size(), 2U) << text;
      EXPECT_NEAR(collisions[0][0].momentum[2], 0.75 * 0.938, 1e-12) << text;
      ++read;
    }
  }
  EXPECT_GT(read, 300);
}

TEST(GeneratorFile, KnowsCharmAndHypernuclei) {
  const Scratch scratch;
  for (const auto& [words, pdg] :
       {std::pair{"1.865 133 -1 0", 421}, std::pair{"2.010 -134 -1 -1", -413}, std::pair{"3.686 136 0 0", 100443},
        std::pair{"3.686 137 0 0", 100443}, std::pair{"2.286 5122 0 1", 4122}}) {
    EXPECT_EQ(read_all(scratch.write("f14", replaced(kUrqmd, "0.494 -106 -1 -1", words))).at(0).at(1).pdg, pdg);
  }
  for (const char* const code : {"1010010040", "1010060120", "-1020020060"})
    EXPECT_EQ(fault_in(replaced(kList, "1000020040", code)), "no error");
}

TEST(GeneratorFile, FindsAMotherThatHepMCListsAfterHerDaughters) {
  const Scratch scratch;
  const auto daughters_of = [](const std::string& mother) {
    return "P 3 " + mother + " 211 200 0 1000 1030 140 1\nP 4 " + mother + " -211 -200 0 1000 1030 140 1\n";
  };
  for (const std::string& middle : {"V -2 0 [5] @ 0 0 50 60\n" + daughters_of("-2"), daughters_of("5")}) {
    const std::string text =
        "HepMC::Version 3.02.06\nHepMC::Asciiv3-START_EVENT_LISTING\nE 0 " +
        std::string(middle.starts_with('V') ? "2" : "1") +
        " 5\nU MEV MM\nP 1 0 2212 0 0 25000 25018 938 4\nP 2 0 2212 0 0 0 938 938 4\nV -1 0 [1,2]\n" + middle +
        "P 5 -1 310 0 0 2000 2061 498 2\nHepMC::Asciiv3-END_EVENT_LISTING\n";
    const Collision collision = read_all(scratch.write("hepmc", text)).at(0);
    ASSERT_EQ(collision.size(), 3U) << middle;
    EXPECT_TRUE(collision[0].pdg == 310 && collision[0].decayed);
    EXPECT_TRUE(collision[1].parent == 0 && collision[2].parent == 0);
  }
}

TEST(GeneratorFile, ReadsHepMCWithItsUnitsAndDecays) {
  const Scratch scratch;
  const std::vector<Collision> collisions = read_all(scratch.write("hepmc", kHepMC + replaced(kHepMC, "\n", "\r\n")));
  ASSERT_EQ(collisions.size(), 2U);
  const Collision& collision = collisions[1];
  ASSERT_EQ(collision.size(), 4U);
  EXPECT_NEAR(collision[0].momentum[2], 3, 1e-12);
  EXPECT_EQ(collision[0].parent, -1);
  EXPECT_TRUE(collision[1].decayed);
  EXPECT_EQ(collision[3].parent, 1);
  EXPECT_NEAR(collision[3].offset[2], 5, 1e-12);
  EXPECT_NEAR(collision[3].delay_ns, 0.2, 1e-3);
}

TEST(GeneratorFile, NamesFaultsWithTheirLine) {
  EXPECT_EQ(fault_in("# nothing\n"), "in: it holds no collision");
  EXPECT_THAT(fault_in("x,y,z\n"), HasSubstr("in:1: a generator's file starts with"));
  EXPECT_THAT(fault_in(replaced(kList, "0.2", "nan")), HasSubstr("in:3: py = 'nan' is not a finite number"));
  EXPECT_THAT(fault_in(replaced(kList, "-2212", "99")), HasSubstr("in:4: the particle code 99 is not known"));
  EXPECT_THAT(fault_in(replaced(kList, "0 2 3.5", "0 3")),
              HasSubstr("in:2: the event announces 3 particles but has 2"));
  EXPECT_THAT(fault_in(replaced(kList, "0 2 3.5", "0 1")), HasSubstr("in:4: the event announced only 1"));
  EXPECT_THAT(fault_in(replaced(kUrqmd, "-106", "9")), HasSubstr("in:7: ityp 9 with charge -1 is not known"));
  EXPECT_THAT(fault_in(replaced(kUrqmd, " 2 100", " 3 100")), HasSubstr("in:4: the event announces 3 particles"));
  EXPECT_THAT(fault_in(replaced(kHepMC, "3000", "x")), HasSubstr("in:11: its momentum"));
  EXPECT_THAT(fault_in(replaced(kHepMC, "Asciiv3", "IO_GenEvent")), HasSubstr("in:2: this is HepMC2"));
  EXPECT_THAT(fault_in(kHepMC.substr(0, kHepMC.find("P 6"))), HasSubstr("in:4: the event announces 6 particles"));
}

TEST(GeneratorFile, DamageGivesCollisionsOrAFileError) {
  Random random(1);
  int refused = 0;
  for (int trial = 0; trial < 900; ++trial) {
    std::string text = std::array{kList, kUrqmd, kHepMC}[trial % 3];
    for (int i = 0; i < 2; ++i) text[random.bits() % text.size()] = "0123456789 -\n[],@e"[random.bits() % 18];
    refused += fault_in(text) == "no error" ? 0 : 1;
  }
  EXPECT_GT(refused, 300);
}

TEST(GeneratorFile, IsUsedAgainTurnedAndItsFaultComesAfterTheWholeCollisions) {
  const Scratch scratch;
  SimulationOptions options = quick(6);
  options.collisions.source = scratch.write("list", "event 0 1\n2212 0.5 0 3\n");
  const Stream stream = simulate(make_setup(), options);
  std::set<double> px;
  for (const TrueParticle& particle : stream.truth.particles) {
    if (particle.origin == Origin::kPrimary) px.insert(particle.momentum[0]);
  }
  EXPECT_EQ(px.size(), 6U);

  options.collisions.source = scratch.write("cut", "event 0 1\n2212 0.5 0 3\nevent 1 1\n");
  Simulation cut(make_setup(), options);
  EXPECT_THAT(scratch.error_of([&] { return drain(cut); }), HasSubstr("cut:3"));
  EXPECT_EQ(cut.collisions(), 1U);
  EXPECT_EQ(cut.complete_until_ns(), kMaxTimeNs);
}

TEST(GeneratorFile, ReadsPublicUrqmdFiles) {
  const std::filesystem::path folder = FLES_SOURCE_DIR "/../shared/public/urqmd";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "there is no " << folder;
  EXPECT_EQ(read_all(folder / "auau.10gev.mbias.txt").size(), 100U);
  const std::vector<Collision> central = read_all(folder / "auau.25gev.centr.f14");
  ASSERT_EQ(central.size(), 5U);
  double pz = 0;
  for (const Generated& particle : central[0]) pz += particle.momentum[2];
  EXPECT_NEAR(pz / 197, 25, 0.75);
}

TEST(Embedding, KnowsEveryChannelOfTheDefaultMenu) {
  for (const auto& channel : io::read_menu({}).menu.channels) {
    for (const int sign : {1, -1}) {
      if (sign < 0 && !channel.antiparticle) continue;
      Random random(1);
      Collision collision;
      Embedder({.embed = {parse_embedding((sign < 0 ? "anti-" : "") + channel.name)}}).add_to(collision, random);
      EXPECT_EQ(collision.at(0).pdg, sign * channel.pdg);
    }
  }
}

TEST(SetFolder, HoldsTheSameDigisAndHitsInEveryFormat) {
  const Scratch scratch;
  const std::filesystem::path set = scratch / "set";
  SimulationOptions options = quick(10);
  options.response = {.dead_channels = 0.001, .misalignment = 0.01, .rotation = 0.001, .clock_offsets_ns = 20};
  options.batch_collisions = 1;
  const SetCounts counts = write_set(set, make_setup(), options, {true, true, true});
  io::SliceReader<Digis> slices(set / "digis.slices");
  const Digis digis = drain(slices);
  EXPECT_EQ(digis.size(), counts.digis);
  EXPECT_TRUE(digis ==
              drain(*io::flesnet::open_digis({set / "digis.tsa"}, io::flesnet::read_mapping(set / "mapping.toml"))));

  const fles::Setup setup = io::read_setup(set / "setup.toml");
  Hits found = HitFinder(setup).run(digis);
  for (std::size_t row = 0; row < found.size(); ++row) found.id[row] = row;
  EXPECT_TRUE(found == io::read_hits(set / "hits.csv", setup));
  EXPECT_EQ(found.size(), counts.hits);

  options.batch_collisions = 32;
  write_set(scratch / "again", make_setup(), options, {true, true, true});
  for (const std::string& name : names_in(set))
    EXPECT_TRUE(contents(set / name) == contents(scratch / "again" / name)) << name;

  write_set(set, make_setup({.field = 0}), quick(1), {.csv = false, .slices = true});
  EXPECT_THAT(names_in(set), ElementsAre(".fles-set", "digis.slices", "setup.toml", "simulation.json",
                                         "truth_events.csv", "truth_particles.csv"));
}

TEST(SetFolder, KeepsEverythingOfTheSetup) {
  const Scratch scratch;
  fles::Setup setup = make_setup({.strips = 4, .pixels = 1, .field = -0.5});
  setup.stations[0].readout = {.pitch = 0.003, .frame_ns = 2000};
  setup.stations[1].readout = {0.005, 5000, 0.03, 0.2, 0.5, {3, 7}, {0.2}, 4, 3000, 2000};
  setup.stations[1].masked_areas = {{{1, 2}, {-3, 4}}};
  setup.stations[2].masked = true;
  setup.stations[2].max_dt = 12;
  setup.modules = {{7, Placement{3, {1, 2, 76}, 6.2}, {0.01, 0, -0.02}, 1e-3, -4.5, {3, 2047}}};
  write_set(scratch / "set", setup, quick(1));
  const fles::Setup back = io::read_setup(scratch / "set" / "setup.toml");
  EXPECT_EQ(io::setup_text(back, "map"), io::setup_text(setup, "map"));
  EXPECT_EQ(back.field.values, setup.field.values);
  EXPECT_TRUE(simulate(back, quick(3)).digis == simulate(setup, quick(3)).digis);
}

TEST(SimulateCommand, WritesTheFirstVersionOfItsFormats) {
  const Scratch scratch;
  const std::filesystem::path kept = FLES_SOURCE_DIR "/tests/sim/set-v1";
  const auto outcome = io::test::run_process(
      {FLES_PROGRAM, "simulate", "--setup", kept / "setup.toml", "--collisions", scratch.write("list", kList),
       "--embed", "k0s:0.5", "--embed", "xi", "--noise-hz", "0", "--out", scratch / "set"},
      scratch);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  std::filesystem::remove(scratch / "set/.fles-set");
  ASSERT_EQ(names_in(scratch / "set"), names_in(kept));
  EXPECT_EQ(contents(scratch / "set" / "setup.toml"), contents(kept / "setup.toml"));
  const auto first_line = [](const std::string& text) { return text.substr(0, text.find('\n')); };
  for (const std::string& name : names_in(kept)) {
    EXPECT_THAT(contents(scratch / "set" / name), testing::StartsWith(first_line(contents(kept / name))));
  }
  EXPECT_THAT(contents(scratch / "set" / "simulation.json"), HasSubstr(R"("embed": "k0s:0.5,xi:1")"));
  EXPECT_FALSE(io::read_hits(kept / "hits.csv", io::read_setup(kept / "setup.toml")).empty());
}

TEST(SimulateCommand, SplitArchivesGiveTheTablesOfTheWholeOne) {
  const Scratch scratch;
  const std::string setup = scratch.write("setup.toml", io::setup_text(make_setup({.field = 0}), ""));
  const std::filesystem::path set = scratch / "set";
  const auto simulate = [&](io::test::Words words) {
    words.insert(words.begin(), {FLES_PROGRAM, "simulate", "--setup", setup, "--out", set, "--format", "tsa",
                                 "--events", "6", "--rate", "8e3", "--noise-hz", "1"});
    return io::test::run_process(words, scratch);
  };
  const auto tables_of = [&](const io::test::Words& split, std::size_t archives) {
    EXPECT_EQ(simulate(split).err, "");
    io::test::Words words;
    for (const std::string& name : names_in(set)) {
      if (name.ends_with(".tsa")) words.push_back(set / name);
    }
    EXPECT_EQ(words.size(), archives);
    words.insert(words.begin(), {FLES_PROGRAM, "reco", "--setup", set / "setup.toml", "--out", scratch / "out"});
    const auto outcome = io::test::run_process(words, scratch);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    std::string tables;
    for (const std::string& name : names_in(scratch / "out")) {
      if (name.ends_with(".csv")) tables += contents(scratch / "out" / name);
    }
    return tables;
  };
  const std::string whole = tables_of({}, 1);
  EXPECT_GT(std::ranges::count(whole, '\n'), 1000);
  EXPECT_TRUE(tables_of({"--link-groups", "32"}, 32) == whole);
  EXPECT_TRUE(tables_of({"--build-nodes", "3"}, 3) == whole);
  EXPECT_THAT(contents(set / "simulation.json"), HasSubstr(R"("build_nodes": 3)"));

  EXPECT_THAT(simulate({"--build-nodes", "2", "--link-groups", "2"}).err, HasSubstr("excludes"));
  EXPECT_THAT(simulate({"--link-groups", "512"}).err, HasSubstr("too few for 512 link groups"));
  EXPECT_THAT(simulate({"--publish", "5556"}).err, HasSubstr("expected tcp://HOST:PORT"));
  const std::filesystem::path foreign = scratch.write("set/digis-7.tsa", "mine");
  EXPECT_THAT(simulate({"--build-nodes", "2"}).err, HasSubstr("digis-7.tsa: it would be replaced"));
  EXPECT_EQ(simulate({}).status, 0);
  EXPECT_EQ(contents(foreign), "mine");
  EXPECT_FALSE(std::filesystem::exists(set / "digis-0.tsa"));
}

TEST(SimulateCommand, RefusesWhatItCannotDoAndLeavesOtherFilesAlone) {
  const Scratch scratch;
  const std::string setup = scratch.write("setup.toml", io::setup_text(make_setup({.pixels = 1, .field = 0}), ""));
  const auto fault = [&](io::test::Words words, const std::string& out = "set") {
    words.insert(words.begin(), {FLES_PROGRAM, "simulate", "--setup", setup, "--out", scratch / out});
    const auto outcome = io::test::run_process(words, scratch);
    EXPECT_NE(outcome.status, 0);
    return outcome.err;
  };
  EXPECT_THAT(fault({}), HasSubstr("--events is required"));
  EXPECT_THAT(fault({"--events", "-1"}), HasSubstr("'-1' is not a whole number"));
  EXPECT_THAT(fault({"--events", "1", "--embed", "higgs"}), HasSubstr("no channel 'higgs'; the channels are photon"));
  EXPECT_THAT(fault({"--events", "1", "--rate", "0"}), HasSubstr("--rate: 0 is not between"));
  EXPECT_THAT(fault({"--events", "1", "--without", "gravity"}), HasSubstr("'gravity' is none of scattering"));
  EXPECT_THAT(fault({"--events", "1", "--format", "tsa"}), HasSubstr("the setup has pixels"));
  EXPECT_THAT(fault({"--collisions", "centrall"}), HasSubstr("built-in collisions are 'mbias' and 'central'"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "set"));
  EXPECT_THAT(fault({"--events", "1"}, "."), HasSubstr("is not from a simulation"));
}

}  // namespace
}  // namespace fles::sim::test
