// The figures, on sets whose right answers are known.

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <random>

#include "qa/table.hpp"
#include "tests/qa/made_set.hpp"

namespace fles::qa::test {
namespace {

using testing::HasSubstr;

TEST(QaStatistics, HasTheKnownValues) {
  const Estimate all = binomial(9, 9);
  EXPECT_DOUBLE_EQ(all.low, 0.9);
  EXPECT_DOUBLE_EQ(all.high, 1);
  EXPECT_NEAR(binomial(5000, 10000).high, 0.505, 1e-6);
  EXPECT_TRUE(std::isnan(binomial(0, 0).value));
  EXPECT_DOUBLE_EQ(upper_limit(1), 0.95);
  EXPECT_NEAR(upper_limit(1'000'000), 2.9957e-6, 1e-10);
  for (const auto& [chi2, ndf] : {std::pair{3.841, 1}, {5.991, 2}, {11.070, 5}, {18.307, 10}, {124.342, 100}}) {
    EXPECT_NEAR(chi2_probability(chi2, ndf), 0.05, 2e-5) << ndf;
  }
}

TEST(QaStatistics, IntervalsHoldTheTruthTwoTimesInThree) {
  constexpr int kTrials = 400;
  std::mt19937 random(1);
  std::normal_distribution<double> gauss(0, 2);
  std::map<std::string, int> covered;
  for (int trial = 0; trial < kTrials; ++trial) {
    qa::List<double> values(200);
    GroupedShare grouped;
    for (double& value : values) {
      value = gauss(random);
      grouped.add(value > 0 ? 10 : 0, 10);
    }
    const auto note = [&](const char* name, Estimate estimate, double truth) {
      covered[name] += estimate.low <= truth && truth <= estimate.high ? 1 : 0;
    };
    const Sample sample(values);
    note("width", sample.width(), 2);
    note("reach", sample.reach(), 2);
    note("median", sample.median(), 0);
    note("grouped", grouped.estimate(), 0.5);
    note("binomial", binomial(grouped.part() / 10, values.size()), 0.5);
  }
  for (const auto& [name, count] : covered) EXPECT_NEAR(count, 0.68 * kTrials, 0.08 * kTrials) << name;
}

TEST(QaFinding, CountsEachClassGhostsAndClones) {
  MadeSet made;
  add_mixed_tracks(made);
  const Json json = made.figures();
  const std::map<std::string, std::string> expected{{"eff_all", "5/7"},
                                                    {"eff_fast_primary", "2/3"},
                                                    {"eff_slow_primary", "1/1"},
                                                    {"eff_fast_secondary", "1/1"},
                                                    {"eff_slow_secondary", "1/2"},
                                                    {"eff_decay_product", "2/2"},
                                                    {"ghost_rate", "1/8"},
                                                    {"clone_rate", "1/8"},
                                                    {"completeness", "20/22"},
                                                    {"hit_purity", "24/25"}};
  for (const auto& [key, share] : expected) EXPECT_EQ(counts(json, key.c_str()), share) << key;
  EXPECT_EQ(json["eff_all"], 0.7143);
  EXPECT_EQ(json["short_tracks"], 1);
  EXPECT_THAT(to_table(made.read()),
              testing::ContainsRegex("Efficiency, all +71 % +\\+14 -19 +5 of 7 findable particles\n"));
}

TEST(QaFinding, KeepsTheLayoutOfItsJson) {
  MadeSet made;
  add_mixed_tracks(made);
  const Json now = made.figures().flatten();
  const Json stored = Json::parse(contents(FLES_SOURCE_DIR "/tests/qa/figures-v1.json")).flatten();
  for (const auto& [key, value] : stored.items()) EXPECT_EQ(now.at(key), value) << key;
}

TEST(QaFinding, ADeadStationBreaksNoRunAndAMergedHitServesBoth) {
  MadeSet made;
  const int first = made.particle({.stations = {0, 1, 3, 4}});
  const int second = made.particle({.stations = {3, 4}});
  made.link(made.hits_of(first)[0], second);
  made.link(made.hits_of(first)[1], second);
  made.track({made.hits_of(first)});
  made.track({made.hits_of(second)});
  EXPECT_EQ(counts(made.figures(), "eff_all"), "2/2");
  made.hit(2);
  EXPECT_EQ(made.figures()["findable"], 0);
}

TEST(QaFit, MeasuresFastPrimariesAtTheirFirstSensor) {
  MadeSet made;
  for (int i = -50; i <= 50; ++i) {
    made.track({.hits = made.hits_of(made.particle({})), .x = 0.0002 * i, .qp = 0.5 * (1.01 + 0.001 * i)});
  }
  made.track({.hits = made.hits_of(made.particle({.p = 0.5})), .x = 0.5});
  made.track({.hits = made.hits_of(made.particle({.origin = 1})), .x = 0.5});
  made.track({.hits = made.hits_of(made.particle({})), .x = 0.5, .sigma_qp = 0});
  const List late = made.hits_of(made.particle({.stations = {0, 1, 2, 3, 4}}));
  made.track({.hits = {late.begin() + 1, late.end()}, .x = 0.5});
  const Json json = made.figures();
  EXPECT_EQ(json["fitted"], 101);
  EXPECT_EQ(json["broken_fits"], 1);
  EXPECT_EQ(json["pull_x"], 0.6826);
  EXPECT_EQ(json["momentum_resolution"], 0.03413);
  EXPECT_EQ(json["momentum_bias"], 0.01);

  made.edit("out/tracks.csv", ",3,3,1\n", ",3,3,0\n");
  EXPECT_EQ(Json::parse(to_json(made.read()))["momentum_resolution"], nullptr);
}

void add_events(MadeSet& made) {
  made.collisions = 4;
  const auto add_tracks = [&](int count, int collision, int event) {
    for (int i = 0; i < count; ++i) made.found({.collision = collision}, event);
  };
  add_tracks(50, 0, made.event({.collision = 0, .z = -0.002}));
  add_tracks(1, 0, -1);
  add_tracks(3, 1, made.event({1}));
  add_tracks(3, 1, made.event({1}));
  const int merged = made.event({2});
  add_tracks(6, 2, merged);
  add_tracks(4, 3, merged);
}

TEST(QaEvents, CountsSplitAndMergedCollisions) {
  MadeSet made;
  add_events(made);
  const Json json = made.figures();
  EXPECT_EQ(counts(json, "event_efficiency"), "2/3");
  EXPECT_EQ(counts(json, "event_split_rate"), "1/4");
  EXPECT_EQ(counts(json, "event_track_purity"), "62/66");
  EXPECT_EQ(counts(json, "event_track_share"), "66/67");
  EXPECT_EQ(json["vertex_z_error"], 0.002);
  EXPECT_EQ(json["vertex_t_error"], 0.5);
}

TEST(QaInput, FiguresDoNotDependOnIdsEpochOrDigis) {
  MadeSet made;
  add_events(made);
  add_mixed_tracks(made);
  const Json plain = made.figures();
  std::mt19937_64 random(2);
  for (const char* input : {"hits", "digis"}) {
    made.id_factor = random() | 1U;
    made.epoch_ns = static_cast<std::int64_t>(random() >> 3U);
    made.summary["input"] = input;
    EXPECT_EQ(made.figures(), plain) << input;
  }
}

constexpr const char* kMenu = R"(
channel = [
  {name = "gamma", pdg = 22, mass = 0, collinear = true, daughters = ["e+", "e-"], cuts.mass.max = 0.05},
  {name = "L", pdg = 3122, mass = 1.115, antiparticle = true, daughters = ["p+", "pi-"], cuts.mass.max = 1.2},
  {name = "X", pdg = 3312, mass = 1.32, antiparticle = true, daughters = ["L", "pi-"], cuts.mass.max = 1.4},
  {name = "tracks", pdg = 1010010030, mass = 2.99, daughters = ["he3++", "pi-"], cuts.mass.max = 3.1},
]
)";

/// Adds a decay with a track for each product, and returns those.
List add_decay(MadeSet& made, MadeParticle mother, const std::vector<std::int64_t>& products, int event = 0,
               double p = 2) {
  mother.stations = {};
  const int parent = made.particle(mother);
  List tracks;
  tracks.reserve(products.size());
  for (const std::int64_t pdg : products) tracks.push_back(made.found({mother.collision, parent, pdg, 1, p}, event));
  return tracks;
}

TEST(QaDecays, SortsCandidatesIntoTrueAndFalse) {
  MadeSet made;
  made.menu = kMenu;
  made.event({0});
  std::vector<List> lambdas;
  lambdas.reserve(8);
  for (int i = 0; i < 8; ++i) lambdas.push_back(add_decay(made, {.pdg = 3122}, {2212, -211}));
  for (int i = 0; i < 5; ++i) made.candidate(0, "L", 3122, 1.114 + 0.001 * i, lambdas[i]);
  made.candidate(0, "L", 3122, 1.115, lambdas[0]);
  made.candidate(0, "L", 3122, 1.115, {lambdas[5][0], lambdas[6][1]});
  made.candidate(0, "L", 3122, 1.15, {lambdas[6][0], lambdas[5][1]});
  made.candidate(0, "L", -3122, 1.115, lambdas[7]);
  made.candidate(0, "L", 3122, 1.115, add_decay(made, {.pdg = 3122}, {2212, -211}, 0, 0.05));
  add_decay(made, {.pdg = 3122}, {2212, -211, 22});

  const Json json = made.figures();
  const Json& lambda = json["decays"].at("L");
  EXPECT_EQ(counts(lambda, "efficiency"), "5/8");
  EXPECT_EQ(counts(lambda, "purity"), "4/6");
  EXPECT_EQ(lambda["mass_sigma"], 0.001365);
  EXPECT_EQ(lambda["mass_bias"], 0.001);
  EXPECT_EQ(lambda["in_truth"], 9);
  EXPECT_EQ(json["lambda"]["efficiency"], 0.625);
  EXPECT_EQ(json["decays"].size(), 1);
  EXPECT_THAT(json["notes"].back(), HasSubstr("gamma (0), anti-L (1), X (0)"));
}

TEST(QaDecays, KnowsCascadesAntiparticlesNucleiAndConversions) {
  MadeSet made;
  made.menu = kMenu;
  made.event({0});
  const int xi = made.particle({.pdg = -3312, .stations = {}});
  List tracks = add_decay(made, {.parent = xi, .pdg = -3122, .origin = 1}, {-2212, 211});
  tracks.push_back(made.found({.parent = xi, .pdg = 211, .origin = 1}));
  made.found({.parent = xi, .pdg = 11, .origin = 2, .birth_z = 3});
  made.candidate(0, "X", -3312, 1.32, tracks);
  made.candidate(0, "tracks", 1010010030, 2.99, add_decay(made, {.pdg = 1010010030}, {1000020030, -211}));
  add_decay(made, {.pdg = 22}, {11, -11});
  made.candidate(
      0, "gamma", 22, 0.001,
      {made.found({.pdg = -11, .origin = 2, .birth_z = 7}), made.found({.pdg = 11, .origin = 2, .birth_z = 7})});

  const Json json = made.figures();
  EXPECT_EQ(counts(json["decays"].at("anti-X"), "efficiency"), "1/1");
  EXPECT_EQ(counts(json["decays"].at("anti-L"), "efficiency"), "0/1");
  EXPECT_EQ(counts(json["decays"].at("tracks"), "efficiency"), "1/1");
  EXPECT_EQ(counts(json["decays"].at("gamma"), "efficiency"), "1/2");
  EXPECT_EQ(json["tracks"], 10);
  EXPECT_FALSE(json.contains("xi"));
}

TEST(QaLines, GiveEfficiencyAndRejectionBeforeThePrescale) {
  MadeSet made;
  made.menu = kMenu + std::string(R"(line = [
    {name = "plain", channels = ["L"]},
    {name = "peak", channels = ["L"], cuts.mass_pull = {min = -2, max = 2}, prescale = 100},
    {name = "hidden", channels = ["L"], cuts.odds.min = 3, prescale = 100},
    {name = "busy", event_cuts.tracks.min = 4, prescale = 0},
  ])");
  made.summary["lines"] = {
      {"plain", {{"seen", 4}}}, {"peak", {{"seen", 2}}}, {"hidden", {{"seen", 3}}}, {"busy", {{"seen", 1}}}};
  made.collisions = 14;
  // Collisions 0 to 3 have a findable decay, and 4 has one that is not findable.
  made.candidate(0, "L", 3122, 1.115, add_decay(made, {0, -1, 3122}, {2212, -211}, made.event({0, 0b101})));
  made.candidate(1, "L", -3122, 1.19, add_decay(made, {1, -1, -3122}, {-2212, 211}, made.event({1, 1})));
  add_decay(made, {2, -1, 3122}, {2212, -211}, made.event({2}));
  add_decay(made, {4, -1, 3122}, {2212, -211}, made.event({4}), 0.05);
  // The decay of collision 3 fires an event that is mostly collision 5.
  const int shared = made.event({5, 1});
  made.candidate(shared, "L", 3122, 1.115, add_decay(made, {3, -1, 3122}, {2212, -211}, shared));
  for (int i = 0; i < 9; ++i) made.found({.collision = 5}, shared);
  const int chance = made.event({6, 1});
  made.candidate(chance, "L", 3122, 1.19, {made.found({6}, chance), made.found({6}, chance)});

  const Json lines = made.figures()["lines"];
  EXPECT_EQ(counts(lines["plain"], "efficiency"), "3/4");
  EXPECT_EQ(lines["plain"]["rejection"], 9);
  EXPECT_EQ(counts(lines["peak"], "efficiency"), "2/4");
  EXPECT_EQ(lines["peak"]["before_prescale"], true);
  EXPECT_EQ(lines["peak"]["rejection"], nullptr);
  EXPECT_NEAR(lines["peak"]["rejection_limit"], 3.532, 1e-3);
  EXPECT_EQ(counts(lines["hidden"], "efficiency"), "1/4");
  EXPECT_EQ(lines["hidden"]["before_prescale"], false);
  EXPECT_EQ(lines["busy"]["rejection"], 14);
  EXPECT_THAT(to_table(made.read()),
              testing::AllOf(HasSubstr("> 3.5  95% CL"), HasSubstr("Line hidden, AFTER its prescale of 100")));

  made.summary["lines"]["peak"]["seen"] = 3;
  EXPECT_EQ(made.figures()["lines"]["peak"]["before_prescale"], false);
}

TEST(QaPlots, LoseNoParticle) {
  MadeSet made;
  add_mixed_tracks(made);
  made.found({.p = 100});
  made.write();
  const Plot plot = made.read().galleries.at(0).plots.at(0);
  const auto at = [&](double p) { return std::ranges::upper_bound(plot.edges, p) - plot.edges.begin() - 1; };
  EXPECT_DOUBLE_EQ(plot.series.at(0).bins[at(2)].value, 200.0 / 3);
  EXPECT_EQ(plot.series.at(1).bins[at(0.5)].value, 0);
  EXPECT_EQ(plot.outside, 1);
}

TEST(QaInput, AnEmptySetHasNoFigures) {
  MadeSet made;
  made.collisions = 0;
  const Json json = made.figures();
  EXPECT_EQ(json["tracks"], 0);
  EXPECT_EQ(json["eff_all"], nullptr);
}

TEST(QaInput, NamesWhatIsWrong) {
  struct Fault {
    const char *file, *from, *to, *message;
  };
  MadeSet made;
  add_mixed_tracks(made);
  made.event({0});
  for (const auto& [file, from, to, message] : std::initializer_list<Fault>{
           {"out/summary.json", "\"all\"", "\"selected\"", "out: the result keeps only the selected events"},
           {"out/summary.json", "\"hits\":42", "\"hits\":43",
            "not made from set: it counts 43 hits, and the set has 42"},
           {"out/summary.json", "\"tracks\":9", "\"tracks\":10",
            "tracks.csv: it has 9 rows, but summary.json counts 10"},
           {"out/summary.json", "\"format_version\":1", "\"format_version\":99", "newer than this program"},
           {"out/summary.json", "\"keep\"", R"("slices_failed":2,"keep")", "would count as lost: slices_failed is 2"},
           {"out/summary.json", "}", "", "out/summary.json: "},
           {"out/tracks.csv", ",0 1 ", ",99 1 ",
            "tracks.csv:2: the result was not made from set: the set has no hit 99"},
           {"out/tracks.csv", ",0 1 ", ",x 1 ", "tracks.csv:2: hit_ids = \"x 1 2 3 4\" is not a list of hit ids"},
           {"out/tracks.csv", "0001,", "0000,", "tracks.csv:3: track 17179869184000030000000 appears twice"},
           {"out/tracks.csv", ",-1,", ",7,", "tracks.csv:2: the result has no event 7"},
           {"out/events.csv", "0000,0,", "0000,nan,", "events.csv:2: x = \"nan\" is not a finite number"},
           {"set/hits.csv", ",0,0,", ",0,5,", "9 of its 9 tracks lie far from their hits"},
           {"set/hits.csv", "1000.25", "2000.25", "9 of its 9 tracks lie far from their hits"},
           {"set/truth_hits.csv", "\n1,0", "\n77,0", "truth_hits.csv:3: hit_id = \"77\" is not in hits.csv"},
           {"set/truth_particles.csv", "\n1,0,-1", "\n0,0,-1", "particle_id 0 appears twice"},
           {"set/truth_particles.csv", "\n1,0,-1", "\n1,0,55", "parent_id 55 names no particle"},
           {"set/truth_particles.csv", "\n1,0,-1", "\n1,3,-1", ":3: event_id = \"3\" is not in truth_events.csv"},
           {"set/truth_events.csv", "1000,0", "1000,nan", ":2: x = \"nan\" is not a finite number"}}) {
    made.write();
    made.edit(file, from, to);
    EXPECT_THAT(made.error(), HasSubstr(message));
  }

  made.summary["input"] = "digis";
  made.write();
  made.edit("set/hits.csv", "finder_id", "other");
  EXPECT_THAT(made.error(), HasSubstr("a result made from digis names its hits by finder_id; set/hits.csv:1: "));
  std::filesystem::remove(made.out() / "summary.json");
  EXPECT_THAT(made.error(), HasSubstr("out: this is no whole result"));
  std::filesystem::remove(made.set() / "truth_hits.csv");
  EXPECT_THAT(made.error(), HasSubstr("set: this is no set with truth, as it lacks truth_hits.csv"));
}

}  // namespace
}  // namespace fles::qa::test
