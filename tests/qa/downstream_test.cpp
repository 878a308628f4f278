// The figures of the detectors behind the tracker, on sets whose right answers are known.

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "qa/display.hpp"
#include "qa/true_scene.hpp"
#include "tests/qa/made_set.hpp"

namespace fles::qa::test {
namespace {

using testing::HasSubstr;

// The first station of each detector.
constexpr int kMuch = 6, kMuonTrd = 18;
constexpr int kTrd = 6, kTof = 10, kRich = 11;

void make_muon_setup(MadeSet& made) {
  made.layers.assign(12, "much");
  made.layers.insert(made.layers.end(), 4, "trd");
}

void make_electron_setup(MadeSet& made) { made.layers = {"trd", "trd", "trd", "trd", "tof", "rich"}; }

List run_of(int first, int count) {
  List stations(count);
  std::iota(stations.begin(), stations.end(), first);
  return stations;
}

List joined(List first, const List& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A particle with a perfect track, and further hits on these stations, which no track has yet.
struct Visitor {
  Visitor(MadeSet& made, const MadeParticle& kind, const List& stations, int event = -1)
      : particle(made.particle(kind)), track(made.track({made.hits_of(particle), event})) {
    for (const int station : stations) {
      hits.push_back(made.hit(station, kind.collision));
      made.link(hits.back(), particle);
    }
  }

  [[nodiscard]] List first(int count) const { return {hits.begin(), hits.begin() + count}; }

  int particle;
  int track;
  List hits;
};

List noise(MadeSet& made, const List& stations) {
  List hits;
  for (const int station : stations) hits.push_back(made.hit(station));
  return hits;
}

/// A particle that hit `own` layers from `first` on. Its track has `right` of those hits, and then `wrong` of noise.
void add_followed(MadeSet& made, std::int64_t pdg, int first, int own, int right, int wrong) {
  const Visitor visitor(made, {.pdg = pdg}, run_of(first, own));
  made.identity(visitor.track).hits = joined(visitor.first(right), noise(made, run_of(first + right, wrong)));
}

TEST(QaDownstream, LeavesTheTrackersFiguresAndDisplayAsTheyAre) {
  MadeSet made;
  add_mixed_tracks(made);
  const auto display = [&] {
    const Truth truth(made.set());
    return Display(scene_of(truth, Result(made.out(), truth)), std::nullopt);
  };
  const Json alone = made.figures();
  const Display before = display();

  make_muon_setup(made);
  for (int particle = 0; particle < 9; ++particle) {
    for (const int station : run_of(kMuch, 16)) made.link(made.hit(station), particle);
  }
  made.particle({.stations = run_of(kMuch, 5)});
  const Json together = made.figures().flatten();
  const Json expected = alone.flatten();
  for (const auto& [key, value] : expected.items()) {
    EXPECT_TRUE(key.starts_with("/notes") || together.at(key) == value) << key;
  }
  EXPECT_EQ(display().columns, before.columns);
  EXPECT_EQ(display().limit, "");
  EXPECT_FALSE(alone.contains("much_efficiency"));

  std::filesystem::remove(made.out() / "identities.csv");
  const Json unjudged = Json::parse(to_json(made.read()));
  EXPECT_EQ(unjudged["much_hits_per_collision"], 9 * 12 + 5);
  EXPECT_FALSE(unjudged.contains("much_efficiency"));
  EXPECT_THAT(unjudged["notes"].dump(), HasSubstr("has no identities.csv"));
}

TEST(QaDownstream, JudgesMuonsInTheMuch) {
  MadeSet made;
  make_muon_setup(made);
  made.collisions = 2;
  add_followed(made, 13, kMuch, 12, 12, 0);
  add_followed(made, -13, kMuch, 10, 7, 3);
  add_followed(made, 13, kMuch, 12, 8, 4);   // A mismatch.
  add_followed(made, 13, kMuch, 12, 9, 0);   // Too short.
  add_followed(made, 13, kMuch, 11, 0, 0);   // Lost.
  add_followed(made, 13, kMuch, 9, 9, 1);    // Not findable.
  add_followed(made, 211, kMuch, 2, 2, 10);  // No muon, but wrong.
  made.particle({.pdg = 13, .stations = run_of(kMuch, 12)});

  const Json json = made.figures();
  EXPECT_EQ(counts(json, "much_efficiency"), "2/5");
  EXPECT_EQ(counts(json, "much_mismatch_rate"), "1/4");
  EXPECT_EQ(counts(json, "much_wrong_rate"), "2/5");
  EXPECT_EQ(json["much_hits_per_collision"], 40);
  EXPECT_EQ(json["much_noise_per_collision"], 9);
  EXPECT_EQ(json["trd_efficiency"], nullptr);
  EXPECT_FALSE(json.contains("tof_efficiency"));

  // With 10 live layers it takes 9.
  for (const char* z : {"z = 170\n", "z = 180\n"}) made.edit("set/setup.toml", z, z + std::string("masked = true\n"));
  EXPECT_EQ(counts(Json::parse(to_json(made.read())), "much_efficiency"), "4/6");
}

TEST(QaDownstream, JudgesTrdAndTof) {
  MadeSet made;
  make_electron_setup(made);
  add_followed(made, 211, kTrd, 4, 3, 1);
  add_followed(made, 11, kTrd, 3, 3, 0);
  add_followed(made, -11, kTrd, 4, 2, 1);
  add_followed(made, 211, kTrd, 4, 2, 0);
  add_followed(made, 211, kTrd, 2, 2, 0);
  add_followed(made, 211, kTof, 1, 0, 1);
  add_followed(made, 211, kTof, 1, 0, 0);
  add_followed(made, 211, kTof, 0, 0, 1);
  // A merged hit belongs to both.
  const Visitor first(made, {}, {kTof});
  const Visitor second(made, {}, {});
  made.link(first.hits[0], second.particle);
  made.identity(first.track).hits = made.identity(second.track).hits = first.hits;

  const Json json = made.figures();
  EXPECT_EQ(counts(json, "trd_efficiency"), "2/4");
  EXPECT_EQ(counts(json, "trd_mismatch_rate"), "1/4");
  EXPECT_EQ(counts(json, "trd_efficiency_electrons"), "1/2");
  EXPECT_EQ(counts(json, "trd_efficiency_two_layers"), "4/5");
  EXPECT_EQ(counts(json, "tof_efficiency"), "2/4");
  EXPECT_EQ(counts(json, "tof_mismatch_rate"), "1/3");
  EXPECT_EQ(counts(json, "tof_wrong_rate"), "2/4");
  EXPECT_EQ(json["tof_hits_per_collision"], 3);
}

/// Three primary electrons with findable rings, of which two are found; a clone, and a fake.
void add_mixed_rings(MadeSet& made) {
  make_electron_setup(made);
  const Visitor plain(made, {.pdg = 11}, List(20, kRich));
  made.identity(plain.track).ring = made.ring(plain.first(10));
  made.ring({plain.hits.begin() + 10, plain.hits.end()});
  const Visitor of_jpsi(made, {.pdg = -11, .origin = 1}, List(7, kRich));
  made.ring(joined(of_jpsi.first(6), noise(made, List(4, kRich))));
  const Visitor spoilt(made, {.pdg = 11}, List(9, kRich));
  made.identity(spoilt.track).ring = made.ring(joined(spoilt.first(7), noise(made, List(5, kRich))));
  const Visitor faint(made, {.pdg = 11}, List(6, kRich));
  const Visitor late(made, {.pdg = 11, .origin = 1, .birth_z = 2}, List(8, kRich));
  const Visitor pion(made, {}, List(8, kRich));
  made.identity(pion.track).ring = made.ring(pion.hits);
  made.identity(made.found({})).ring = 0;
}

TEST(QaDownstream, JudgesRings) {
  MadeSet made;
  add_mixed_rings(made);
  const Json json = made.figures();
  EXPECT_EQ(counts(json, "ring_efficiency"), "2/3");
  EXPECT_EQ(counts(json, "ring_efficiency_all"), "2/4");
  EXPECT_EQ(counts(json, "ring_fake_rate"), "1/5");
  EXPECT_EQ(counts(json, "ring_clone_rate"), "1/5");
  EXPECT_EQ(counts(json, "ring_match_efficiency"), "1/4");
  EXPECT_EQ(counts(json, "ring_mismatch_rate"), "1/2");
  EXPECT_EQ(counts(json, "ring_wrong_rate"), "2/4");
  EXPECT_EQ(json["rings_per_collision"], 5);
  EXPECT_EQ(json["findable_rings_per_collision"], 5);

  const Report report = made.read();
  const Picture upper = std::ranges::find(report.galleries, "Ring pictures", &Gallery::title)->pictures.at(0);
  for (const auto& [name, count] :
       {std::pair{"hit", 58}, {"noise", 9}, {"found", 4}, {"fake", 1}, {"own", 2}, {"other", 2}}) {
    EXPECT_EQ(upper.marks.at(name).size(), count) << name;
  }

  made.id_factor = 0x9E3779B97F4A7C15;
  made.epoch_ns = 1'717'986'918'000'000'000;
  made.summary["input"] = "digis";
  EXPECT_EQ(made.figures(), json);
}

TEST(QaDownstream, GivesTheSuppressionOfPions) {
  MadeSet made;
  make_electron_setup(made);
  const int ring = made.ring(noise(made, List(9, kRich)));
  const auto add = [&](std::int64_t pdg, double likelihood, double ring_chi2, double p = 2, int layers = 4) {
    const Visitor visitor(made, {.pdg = pdg, .p = p}, run_of(kTrd, layers));
    made.identity(visitor.track) = {visitor.hits, "e pi", ring_chi2 > 0 ? ring : -1, ring_chi2, likelihood};
  };
  for (int i = 0; i < 20; ++i) add(-211, 0.02 * i + 0.01, i == 0 ? 5 : i == 19 ? 500 : 0);
  add(211, 1, 5, 0.5);
  add(211, 1, 5, 2, 2);
  EXPECT_EQ(made.figures()["trd_pion_suppression_limit"], nullptr);

  for (int i = 1; i <= 10; ++i) add(11, 0.1 * i, i < 9 ? 5 : 0);
  const Json json = made.figures();
  EXPECT_EQ(counts(json, "trd_electrons_kept"), "9/10");
  EXPECT_EQ(json["trd_pion_suppression"], 2);
  EXPECT_EQ(counts(json, "rich_electrons_kept"), "8/10");
  EXPECT_EQ(json["rich_pion_suppression"], 20);
  EXPECT_EQ(counts(json, "rich_trd_electrons_kept"), "7/10");
  EXPECT_EQ(json["rich_trd_pion_suppression"], nullptr);
  EXPECT_NEAR(json["rich_trd_pion_suppression_limit"], 7.189, 1e-3);
}

TEST(QaDownstream, JudgesMassesAndSpecies) {
  MadeSet made;
  make_electron_setup(made);
  const auto add = [&](std::int64_t pdg, const char* species, double mass2, double p = 2) {
    const Visitor visitor(made, {.pdg = pdg, .p = p}, {kTof});
    made.identity(visitor.track) = {.hits = visitor.hits, .species = species, .mass2 = mass2};
    return visitor.track;
  };
  for (int i = 0; i < 5; ++i) add(321, i < 3 ? "k" : i == 3 ? "pi k" : "", 0.49368 * 0.49368 + 0.01 * i);
  add(211, "pi k", 9, 4);
  made.identity(add(2212, "k", 9)).hits = noise(made, {kTof});
  for (int i = 0; i < 4; ++i) add(-211, "e mu pi", 9, 0.5);

  const Json json = made.figures();
  EXPECT_EQ(json["mass2_resolution"], 0.01365);
  EXPECT_EQ(json["mass2_bias"], 0.02);
  EXPECT_EQ(json["mass2_pull"], 1.365);
  const Json& kaons = json["species"].at("k");
  EXPECT_EQ(counts(kaons, "efficiency"), "4/5");
  EXPECT_EQ(counts(kaons, "purity"), "4/6");
  EXPECT_EQ(kaons["suppression"], 3);
  EXPECT_EQ(counts(kaons, "tag_efficiency"), "3/5");
  EXPECT_EQ(counts(kaons, "tag_purity"), "3/4");
  EXPECT_EQ(counts(json["species"].at("pi"), "tag_efficiency"), "4/5");
  EXPECT_EQ(json["species"].size(), 3);
}

constexpr const char* kJpsiMenu = R"(
channel = [
  {name = "jpsi-mumu", pdg = 443, mass = 3.097, daughters = ["mu+", "mu-"], cuts.mass.max = 4},
  {name = "jpsi-ee", pdg = 443, mass = 3.097, daughters = ["e+", "e-"], cuts.mass.max = 4},
]
line = [{name = "jpsi-mumu", channels = ["jpsi-mumu"]}, {name = "jpsi-ee", channels = ["jpsi-ee"]}]
)";

/// A new collision with a J/psi, whose leptons hit these stations. With a mass it has a candidate, and fires.
void add_jpsi(MadeSet& made, std::int64_t lepton, const List& first, const List& second, double mass = 0) {
  const int collision = made.collisions++;
  const int event = made.event({collision, mass == 0 ? 0U : lepton == 13 ? 1U : 2U});
  const int jpsi = made.particle({.collision = collision, .pdg = 443, .stations = {}});
  const List tracks{Visitor(made, {collision, jpsi, lepton, 1}, first, event).track,
                    Visitor(made, {collision, jpsi, -lepton, 1}, second, event).track};
  if (mass != 0) made.candidate(event, lepton == 13 ? "jpsi-mumu" : "jpsi-ee", 443, mass, tracks);
}

TEST(QaDownstream, MuonsOfAPairMustBeFindableInTheMuch) {
  MadeSet made;
  make_muon_setup(made);
  made.menu = kJpsiMenu;
  const List through = run_of(kMuch, 10);
  for (int i = 0; i < 11; ++i) add_jpsi(made, 13, through, through, i == 10 ? 2 : 3.05 + 0.01 * i);
  add_jpsi(made, 13, through, through);
  add_jpsi(made, 13, through, joined(run_of(kMuch, 9), run_of(kMuonTrd, 4)), 3.1);
  add_jpsi(made, 11, {}, {});

  const Json json = made.figures();
  const Json& jpsi = json["decays"].at("jpsi-mumu");
  EXPECT_EQ(counts(jpsi, "efficiency"), "11/12");
  EXPECT_EQ(counts(jpsi, "total_efficiency"), "12/13");
  EXPECT_EQ(jpsi["findable_in_tracker"], 13);
  EXPECT_NEAR(jpsi["peak_mass"], 3.091, 1e-3);
  EXPECT_EQ(counts(jpsi, "peak_share"), "10/11");
  EXPECT_EQ(json["decays"].size(), 1);
  EXPECT_EQ(counts(json["lines"]["jpsi-mumu"], "efficiency"), "11/12");
  EXPECT_EQ(counts(json["lines"]["jpsi-mumu"], "rejection"), "0/2");
}

TEST(QaDownstream, ElectronsOfAPairMustBeFindableInRichOrTrd) {
  MadeSet made;
  make_electron_setup(made);
  made.menu = kJpsiMenu;
  add_jpsi(made, 11, List(7, kRich), run_of(kTrd, 3), 3);
  add_jpsi(made, 11, List(7, kRich), List(7, kRich));
  add_jpsi(made, 11, List(7, kRich), joined(List(6, kRich), run_of(kTrd, 2)));
  add_jpsi(made, 13, {}, {});

  const Json json = made.figures();
  EXPECT_EQ(counts(json["decays"].at("jpsi-ee"), "efficiency"), "1/2");
  EXPECT_EQ(json["decays"]["jpsi-ee"].at("peak_sigma"), nullptr);
  EXPECT_EQ(counts(json["lines"]["jpsi-ee"], "efficiency"), "1/2");
  EXPECT_EQ(counts(json["decays"].at("jpsi-mumu"), "efficiency"), "0/1");
}

TEST(QaStatistics, ARadiativeTailHardlyMovesThePeak) {
  std::mt19937 random(3);
  std::normal_distribution<double> gauss(3.1, 0.03);
  std::exponential_distribution<double> loss(1 / 0.4);
  qa::List<double> masses(500);
  for (double& mass : masses) mass = gauss(random);
  const Peak plain = peak_of(masses);
  EXPECT_NEAR(plain.position.value, 3.1, 0.004);
  EXPECT_NEAR(plain.sigma.value, 0.03, 0.004);
  EXPECT_NEAR(plain.position.high - plain.position.value, 0.002, 0.001);

  for (std::size_t i = 0; i < masses.size(); i += 2) masses[i] -= loss(random);
  const Peak radiating = peak_of(masses);
  EXPECT_NEAR(radiating.position.value, 3.1, 0.012);
  EXPECT_NEAR(radiating.sigma.value, 0.03, 0.009);
  EXPECT_GT(Sample(masses).width().value, 0.15);
}

TEST(QaPeaks, AreFoundOnABackgroundAndNotInIt) {
  for (const unsigned seed : {1U, 2U, 3U, 4U}) {
    std::mt19937_64 random(seed);
    std::uniform_real_distribution<double> flat;
    std::normal_distribution<double> gauss(0.5, 0.003);
    qa::List<double> masses(1000);
    for (double& mass : masses) mass = 0.55 - 0.1 * std::sqrt(flat(random));
    EXPECT_TRUE(std::isnan(peak_on_background(masses, 0.45, 0.55).position.value)) << seed;
    for (int i = 0; i < 300; ++i) masses.push_back(gauss(random));
    const Peak peak = peak_on_background(masses, 0.45, 0.55);
    EXPECT_NEAR(peak.position.value, 0.5, 0.001) << seed;
    EXPECT_NEAR(peak.sigma.value, 0.003, 0.001) << seed;
  }
}

TEST(QaDownstream, NamesWhatIsWrong) {
  struct Fault {
    const char *file, *from, *to, *message;
  };
  MadeSet made;
  add_mixed_rings(made);
  for (const auto& [file, from, to, message] : std::initializer_list<Fault>{
           {"out/identities.csv", " k p,", " K p,",
            "identities.csv:2: species = \"e mu pi K p\" is not a list of e, mu"},
           {"out/identities.csv", " p,,", " p,0,", "the set's hit 0 is not in the MuCh, TRD or TOF"},
           {"out/identities.csv", " p,,", " p,4,", "the set's hit 4 is not in the MuCh, TRD or TOF"},
           {"out/identities.csv", ",-1,", ",7,", "identities.csv:3: the result has no ring 7"},
           {"out/identities.csv", "0001,", "0000,", "identities.csv:3: track 17179869184000030000000 appears twice"},
           {"out/identities.csv", "17179869184000030000001,e mu pi k p,,0,0,0,0.01,-1,0,0\n", "",
            "identities.csv: it has 6 rows, but summary.json counts 7"},
           {"out/rings.csv", ",4 5 ", ",0 5 ",
            "rings.csv:2: the result was not made from set: the set's hit 0 is not in the RICH"},
           {"out/tracks.csv", ",0 1 ", ",4 1 ", "the set's hit 4 is not in the tracker"}}) {
    made.write();
    made.edit(file, from, to);
    EXPECT_THAT(made.error(), HasSubstr(message));
  }
  made.write();
  std::filesystem::remove(made.out() / "rings.csv");
  EXPECT_THAT(made.error(), HasSubstr("out/rings.csv"));
}

}  // namespace
}  // namespace fles::qa::test
