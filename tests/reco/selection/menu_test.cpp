// Channels, lines and budgets.

#include <functional>
#include <set>

#include "sim/kinds.hpp"
#include "sim/telescope.hpp"
#include "tests/reco/checks.hpp"
#include "tests/reco/selection/experiment.hpp"
#include "tests/reco/selection/sample.hpp"

namespace fles::test {
namespace {

namespace kinds = sim::kinds;

/// The share of the decays with all their tracks that are stored with this code.
double efficiency(std::span<const TrueCollision> collisions, const Observation& seen, std::int32_t pdg) {
  Sample found;
  for (const TrueCollision& collision : collisions) {
    if (seen.has_tracks(collision.products)) found.add(seen.decay_of(collision, pdg) != nullptr ? 1 : 0);
  }
  EXPECT_GT(found.size(), 0.7 * static_cast<double>(collisions.size()));
  return found.mean();
}

struct Search {
  std::string name;
  sim::Kind kind;
  std::int32_t pdg;
  double least_efficiency;  ///< Short flights fail the daughters' cuts.
  Menu menu = strange_menu();
  int pixels = 0;

  friend void PrintTo(const Search& search, std::ostream* out) { *out << search.name; }
};

std::vector<Search> searches() {
  const auto only = [](const std::string& name, std::int32_t pdg, const sim::Kind& kind,
                       const std::vector<std::string>& daughters) {
    Channel channel = channel_of(name, pdg, kind.mass, daughters);
    channel.collinear = kind.mass == 0;
    // A photon's daughters point to the primary vertex unless the field has had time to part them.
    if (channel.collinear) channel.daughters = {{daughters[0]}, {daughters[1]}};
    channel.antiparticle = kind.charge != 0;
    return Menu{.channels = {channel}};
  };
  const Menu hypertriton = only("hypertriton", 1010010030, kinds::kHypertriton, {"he3++", "pi-"});
  const sim::Kind anti_pion = conjugate(kinds::kPion);
  const sim::Kind invented{2.5, 0, 3, {kinds::kProton, conjugate(kinds::kKaon), kinds::kPion, anti_pion}};
  sim::Kind slow_charm = kinds::kDPlus;
  slow_charm.ctau *= 10;
  return {{"K0s", kinds::kK0s, 310, 0.85},
          {"Lambda", kinds::kLambda, 3122, 0.8},
          {"AntiLambda", conjugate(kinds::kLambda), -3122, 0.8},
          {"Xi", kinds::kXi, 3312, 0.5},
          {"AntiXi", conjugate(kinds::kXi), -3312, 0.5},
          {"Hypertriton", kinds::kHypertriton, 1010010030, 0.5, hypertriton},
          {"AntiHypertriton", conjugate(kinds::kHypertriton), -1010010030, 0.5, hypertriton},
          {"Photon", kinds::photon(20), 22, 0.9, only("photon", 22, kinds::photon(20), {"e+", "e-"})},
          {"TwoEqualDaughters", slow_charm, 411, 0.7, only("d", 411, slow_charm, {"K-", "pi+", "pi+"}), 4},
          {"AUsersOwn", invented, 99, 0.8, only("invented", 99, invented, {"p+", "K-", "pi+", "pi-"})}};
}

class Channels : public testing::TestWithParam<Search> {};
INSTANTIATE_TEST_SUITE_P(For, Channels, testing::ValuesIn(searches()),
                         [](const auto& test) { return test.param.name; });

TEST_P(Channels, FindTheirDecaysOnceAndMeasureThem) {
  const Search& search = GetParam();
  Experiment experiment(sim::make_setup({.pixels = search.pixels}), 1);
  const Observation seen(experiment.run(400, 12, search.kind), search.menu);
  EXPECT_GT(efficiency(experiment.collisions, seen, search.pdg), search.least_efficiency);
  EXPECT_LT(efficiency(experiment.collisions, seen, -search.pdg), 0.01);

  Samples pulls;
  Sample chi2;
  for (const TrueCollision& collision : experiment.collisions) {
    const Decay* const decay = seen.decay_of(collision, search.pdg);
    if (decay == nullptr) continue;
    const sim::DecayTree& truth = collision.decay();
    const double momentum = sim::length(truth.end.momentum);
    pulls["length"].add((decay->decay_length - truth.path) / decay->sigma_decay_length);
    chi2.add(decay->chi2_primary);
    if (truth.mass == 0) continue;
    pulls["mass"].add((decay->mass - truth.mass) / decay->sigma_mass);
    pulls["ctau"].add((decay->ctau - truth.path * truth.mass / momentum) / decay->sigma_ctau);
    EXPECT_LT(sim::length(sim::sum(truth.end.momentum, {-decay->px, -decay->py, -decay->pz})), 0.15 * momentum);
  }
  expect_unit_pulls(pulls, 0.3);
  EXPECT_NEAR(chi2.quantile(0.5), 1.39, 0.4);

  std::set<std::tuple<std::int64_t, std::int32_t, float, std::set<std::uint32_t>>> distinct;
  for (const Decay& decay : seen.events.decays) {
    const auto tracks = seen.events.tracks_of(decay);
    distinct.emplace(decay.window, decay.pdg, std::round(1e4F * decay.mass), std::set(tracks.begin(), tracks.end()));
  }
  EXPECT_EQ(distinct.size(), seen.events.decays.size());
}

std::ptrdiff_t stored(const Events& events, int channel) {
  return std::ranges::count(events.decays, channel, &Decay::channel);
}

/// Collisions with a K0s, of which some pass for a Lambda, and then as many with a Lambda.
class StrangeMenu : public testing::Test {
 protected:
  static constexpr int kK0s = 0, kLambda = 1;

  [[nodiscard]] std::span<const TrueCollision> with_k0s() const { return std::span(experiment.collisions).first(200); }
  [[nodiscard]] std::span<const TrueCollision> with_lambda() const {
    return std::span(experiment.collisions).last(200);
  }

  /// How many of the K0s are stored as a Lambda or its antiparticle.
  [[nodiscard]] std::ptrdiff_t reflections() const {
    return std::ranges::count_if(with_k0s(), [&](const TrueCollision& collision) {
      return seen.decay_of(collision, 3122) != nullptr || seen.decay_of(collision, -3122) != nullptr;
    });
  }

  Experiment experiment = Experiment(sim::make_setup(), 2).run(200, 15, kinds::kK0s).run(200, 30, kinds::kLambda);
  Menu menu = strange_menu();
  Observation seen{experiment, menu};
};

TEST_F(StrangeMenu, IdentificationRemovesWrongHypothesesOnly) {
  const Events blind = seen.events;
  const std::array efficiencies{efficiency(with_k0s(), seen, 310), efficiency(with_lambda(), seen, 3122)};
  ASSERT_GT(reflections(), 10);
  std::vector<std::uint16_t> species(seen.tracks.tracks.size(), kUnidentified);
  EXPECT_TRUE(same_bytes(seen.select(menu, species), blind));

  for (const auto& [particle, row] : seen.row_of) {
    species[row] = experiment.gun.tracks()[particle].origin.mass > 0.9 ? kProton | kKaon : kPion | kMuon;
  }
  seen.select(menu, species);
  EXPECT_EQ(reflections(), 0);
  EXPECT_NEAR(efficiency(with_lambda(), seen, 3122), efficiencies[1], 0.01);
  EXPECT_NEAR(efficiency(with_k0s(), seen, 310), efficiencies[0], 0.01);
  EXPECT_EQ(efficiency(with_lambda(), seen, 310), 0);

  std::ranges::fill(species, kElectron);
  EXPECT_TRUE(seen.select(menu, species).decays.empty());
  EXPECT_NEAR(static_cast<double>(seen.events.events.size()), 400, 2);
}

TEST_F(StrangeMenu, AVetoRemovesWhatIsAnotherChannelsDecay) {
  const Events before = seen.events;
  const std::ptrdiff_t wrong = reflections();
  ASSERT_GT(wrong, 10);
  menu.channels[kLambda].vetoes = {"k0s"};
  seen.select(menu);
  EXPECT_LE(reflections(), wrong / 10);
  EXPECT_GT(efficiency(with_lambda(), seen, 3122), 0.6);
  EXPECT_EQ(stored(seen.events, kK0s), stored(before, kK0s));
  menu.channels[kLambda].veto_sigmas = 0.5F;
  seen.select(menu);
  EXPECT_GT(reflections(), wrong / 3);
}

TEST_F(StrangeMenu, EachCutRemovesJustWhatFailsIt) {
  const Events before = seen.events;
  const auto passing = [&](const auto& passes) {
    return std::ranges::count_if(before.decays, [&](const Decay& d) { return d.channel == kK0s && passes(d); });
  };
  const std::vector<std::pair<Cut, std::ptrdiff_t>> cases{
      {{"pt", 0.4F, 0.7F}, passing([](auto& d) { return std::abs(std::hypot(d.px, d.py) - 0.55F) <= 0.15F; })},
      {{"chi2_primary", 0, 2}, passing([](auto& d) { return d.chi2_primary <= 2; })},
      {{"mass_pull", 0, 1},
       passing([](auto& d) { return std::abs((d.mass - 0.497611F) / d.sigma_mass - 0.5F) <= 0.5F; })}};
  for (const auto& [cut, expected] : cases) {
    ASSERT_TRUE(expected > 20 && expected < stored(before, kK0s)) << cut.variable;
    for (const auto cuts : {&Channel::cuts, &Channel::final_cuts}) {
      menu = strange_menu();
      (menu.channels[kK0s].*cuts).push_back(cut);
      EXPECT_EQ(stored(seen.select(menu), kK0s), expected) << cut.variable;
    }
  }
}

TEST_F(StrangeMenu, CutFlowsNeverRiseAndEndWithWhatIsStored) {
  menu.channels[kLambda].vetoes = {"k0s"};
  menu.channels[kLambda].final_cuts = {{"chi2_primary", 0, 3}, {"mass", 1.11F, 1.12F}};
  const Events& events = seen.select(menu);
  ASSERT_EQ(events.counts.cut_flows.size(), menu.channels.size());
  for (std::size_t c = 0; c < menu.channels.size(); ++c) {
    const std::vector<std::string> steps = cut_flow_steps(menu.channels[c]);
    const std::vector<std::uint64_t>& flow = events.counts.cut_flows[c];
    SCOPED_TRACE(testing::PrintToString(steps) + testing::PrintToString(flow));
    ASSERT_EQ(flow.size(), steps.size());
    EXPECT_EQ(std::set(steps.begin(), steps.end()).size(), steps.size());
    EXPECT_TRUE(std::ranges::is_sorted(flow, std::greater{}));
    EXPECT_GT(flow.front(), flow.back());
    EXPECT_EQ(flow.back(), static_cast<std::uint64_t>(stored(events, static_cast<int>(c))));
  }
}

TEST(Cascades, TakeDaughtersThatAreNotStoredThemselves) {
  Experiment experiment(sim::make_setup(), 3);
  Menu menu = strange_menu();
  Observation seen(experiment.run(100, 10, kinds::kXi), menu);
  const double before = efficiency(experiment.collisions, seen, 3312);
  menu.channels[1].final_cuts = {{"pt", 100}};
  EXPECT_EQ(stored(seen.select(menu), 1), 0);
  EXPECT_EQ(efficiency(experiment.collisions, seen, 3312), before);

  const auto mass_error = [&](bool constrain) {
    menu.channels[2].daughters[0].constrain_mass = constrain;
    Sample errors;
    for (const Decay& decay : seen.select(menu).decays) {
      if (decay.channel == 2) errors.add(decay.sigma_mass);
    }
    return errors.quantile(0.5);
  };
  EXPECT_LT(mass_error(true), 0.95 * mass_error(false));
  menu.channels[1].cuts.push_back({"pt", 100});
  EXPECT_EQ(stored(seen.select(menu), 2), 0);
}

TEST_F(StrangeMenu, LinesFireOnJustTheEventsThatMeetThem) {
  menu.lines = {{.name = "all"},
                {.name = "large", .event_cuts = {{"primaries", 30}}},
                {.name = "lambda", .channels = {"lambda"}},
                {.name = "two", .channels = {"k0s", "lambda"}, .min_candidates = 2},
                {"small-and-pointing", {{"primaries", 0, 20}}, {"k0s"}, {{"chi2_primary", 0, 2}}}};
  const Events& events = seen.select(menu);
  std::vector<LineCounts> counts(menu.lines.size());
  auto rest = std::span(events.decays);
  for (const Event& event : events.events) {
    const auto own = std::exchange(rest, rest.subspan(event.decays)).first(event.decays);
    const auto count = [&](int channel) { return std::ranges::count(own, channel, &Decay::channel); };
    const auto points = [](const Decay& decay) { return decay.channel == kK0s && decay.chi2_primary <= 2; };
    const std::array fires{true, event.primaries >= 30, count(kLambda) > 0, count(kK0s) + count(kLambda) >= 2,
                           event.primaries <= 20 && std::ranges::any_of(own, points)};
    std::uint64_t bits = 0;
    for (std::size_t line = 0; line < fires.size(); ++line) {
      if (!fires[line]) continue;
      bits |= std::uint64_t{1} << line;
      counts[line].accepted = ++counts[line].seen;
    }
    ASSERT_EQ(event.triggers, bits);
  }
  EXPECT_EQ(events.counts.lines, counts);
  for (const LineCounts& line : std::span(counts).subspan(1)) EXPECT_TRUE(line.seen > 10 && line.seen < 300);
}

TEST(Lines, PrescalesTakeTheirShareOfEventsIndependently) {
  Experiment experiment(sim::make_setup(), 4);
  Menu menu;
  for (std::uint32_t line = 0; line < kMaxLines; ++line) {
    menu.lines.push_back({.name = "line-" + std::to_string(line), .prescale = line < 2 ? line : 4});
  }
  Observation seen(experiment.run(1600, 4), menu);
  const Events events = seen.events;
  const auto accepted_by = [&](std::uint64_t bits) {
    return static_cast<double>(
        std::ranges::count_if(events.events, [&](const Event& event) { return (event.triggers & bits) == bits; }));
  };
  const auto all = static_cast<double>(events.events.size());
  ASSERT_NEAR(all, 1600, 10);
  EXPECT_EQ(accepted_by(1), 0);
  EXPECT_EQ(accepted_by(2), all);
  for (std::size_t line = 0; line < kMaxLines; ++line) {
    const std::uint64_t bit = std::uint64_t{1} << line;
    EXPECT_EQ(events.counts.lines[line].seen, events.events.size());
    EXPECT_EQ(static_cast<double>(events.counts.lines[line].accepted), accepted_by(bit));
    if (line < 3) continue;
    EXPECT_NEAR(accepted_by(bit), all / 4, 70) << line;
    EXPECT_NEAR(accepted_by(bit | bit >> 1), all / 16, 40) << line;
  }
  EXPECT_TRUE(same_bytes(seen.select(menu), events));
}

TEST(Budgets, FlagAndSelectTheEventsThatMeetThem) {
  // The first collision has many decays, the next three overlap, and the last is plain.
  Experiment experiment(sim::make_setup(), 5);
  experiment.collide(30, 100);
  for (int i = 0; i < 8; ++i) experiment.add_decay(kinds::kK0s);
  for (const int ns : {500, 506, 512}) experiment.collide(20, ns);
  experiment.collide(10, 900);
  Menu menu{.channels = {strange_menu().channels[0]}};
  Observation seen(experiment, menu);
  const Events calm = seen.events;
  ASSERT_EQ(calm.events.size(), 5U);
  EXPECT_EQ(calm.counts.events_flagged + calm.counts.events_selected, 0U);

  using Case = std::pair<EventSettings, std::size_t>;
  for (const auto& [settings, harmed] :
       {Case{{.max_combinations = 30}, 0}, Case{{.max_fits = 3}, 0}, Case{{.max_overlapping = 2}, 2}}) {
    menu.events = settings;
    const Events& events = seen.select(menu);
    const Event& event = seen.event_of(experiment.collisions[harmed]);
    EXPECT_TRUE(event.flagged == 1 && event.selected() && event.triggers == 0) << harmed;
    EXPECT_EQ(seen.event_of(experiment.collisions[2 - harmed]).flagged, 0U);
    EXPECT_EQ(events.events.back().flagged, 0U);
    EXPECT_EQ(events.events.back().x, calm.events.back().x);
    const auto flagged = static_cast<std::uint64_t>(std::ranges::count(events.events, 1U, &Event::flagged));
    EXPECT_EQ(events.counts.events_flagged, flagged);
    EXPECT_EQ(events.counts.events_selected, flagged);
  }
}

TEST_F(StrangeMenu, KeepingTheSelectedChangesNoIdOrCount) {
  menu.lines.resize(1);
  const Events all = seen.select(menu);
  Events kept = all;
  Tracks tracks = seen.tracks;
  keep_selected(tracks, kept);

  Column<Event> selected = all.events;
  std::erase_if(selected, [](const Event& event) { return !event.selected(); });
  ASSERT_TRUE(selected.size() > 100 && selected.size() < 350);
  EXPECT_TRUE(kept.events == selected);
  EXPECT_TRUE(kept.counts == all.counts);
  EXPECT_EQ(all.counts.events_selected, selected.size());
  const auto total = [&](std::uint32_t Event::*count) {
    return std::accumulate(selected.begin(), selected.end(), 0UL, [&](auto sum, auto& e) { return sum + e.*count; });
  };
  EXPECT_EQ(tracks.tracks.size(), total(&Event::tracks));
  EXPECT_EQ(kept.event_of_track.size(), tracks.tracks.size());
  EXPECT_EQ(kept.decays.size(), total(&Event::decays));
  const auto before = by_hits(seen.tracks);
  EXPECT_TRUE(
      std::ranges::all_of(by_hits(tracks), [&](auto& entry) { return before.at(entry.first) == entry.second; }));
}

TEST(Menus, ThatAreImpossibleNameThePlace) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  const std::vector<std::pair<std::string, std::function<void(Menu&)>>> cases{
      {"events.split_gain", [](Menu& m) { m.events.split_gain = kNan; }},
      {"events.time_sigmas", [](Menu& m) { m.events.time_sigmas = -1; }},
      {"events.min_primaries", [](Menu& m) { m.events.min_primaries = 0; }},
      {"events.max_overlapping", [](Menu& m) { m.events.max_overlapping = 0; }},
      {"events.max_combinations", [](Menu& m) { m.events.max_combinations = -1; }},
      {"events.max_fits", [](Menu& m) { m.events.max_fits = 0; }},
      {"channel[0].name", [](Menu& m) { m.channels[0].name = ""; }},
      {"channel[0].name", [](Menu& m) { m.channels[0].name = "a,b"; }},
      {"channel[1].name", [](Menu& m) { m.channels[1].name = "k0s"; }},
      {"channel[0].mass", [](Menu& m) { m.channels[0].mass = -1; }},
      {"channel[0].meeting_chi2", [](Menu& m) { m.channels[0].meeting_chi2 = kNan; }},
      {"channel[0].daughters", [](Menu& m) { m.channels[0].daughters.resize(1); }},
      {"channel[0].daughters", [](Menu& m) { m.channels[0].daughters.assign(kMaxDaughters + 1, {"pi+"}); }},
      {"channel[0].daughters[1]", [](Menu& m) { m.channels[0].daughters[1].particle = "pie-"; }},
      {"channel[1].daughters[0]", [](Menu& m) { m.channels[1].daughters[0].particle = "xi"; }},
      {"channel[2].daughters[0]", [](Menu& m) { m.channels[2].daughters[0].particle = "xi"; }},
      {"channel[2].daughters[0].cuts.pt",
       [](Menu& m) {
         m.channels[2].daughters[0].cuts = {{"pt", 2, 1}};
       }},
      {"channel[0].cuts", [](Menu& m) { m.channels[0].cuts.clear(); }},
      {"channel[0].cuts.colour",
       [](Menu& m) {
         m.channels[0].cuts.push_back({"colour", 0});
       }},
      {"channel[0].final_cuts.pt",
       [](Menu& m) {
         m.channels[0].final_cuts = {{"pt", kNan}};
       }},
      {"channel[0].collinear",
       [](Menu& m) { m.channels[0].collinear = true, m.channels[0].daughters.push_back({"e+"}); }},
      {"channel[0].vetoes", [](Menu& m) { m.channels[0].vetoes = {"lambda"}; }},
      {"line[1].name", [](Menu& m) { m.lines[1].name = m.lines[0].name; }},
      {"line[0].channels", [](Menu& m) { m.lines[0].channels = {"omega"}; }},
      {"line[0].event_cuts.mass",
       [](Menu& m) {
         m.lines[0].event_cuts = {{"mass", 1}};
       }},
      {"line[0].cuts",
       [](Menu& m) {
         m.lines[0] = {.name = "no-channel", .cuts = {{"pt", 1}}};
       }},
      {"line[0].min_candidates", [](Menu& m) { m.lines[0].min_candidates = 0; }},
      {"line", [](Menu& m) {
         while (m.lines.size() <= kMaxLines) m.lines.push_back({"line-" + std::to_string(m.lines.size())});
       }}};
  const fles::Setup setup = sim::make_setup({.field = 0});
  EXPECT_NO_THROW(validate(strange_menu()));
  for (const auto& [place, spoil] : cases) {
    Menu menu = strange_menu();
    spoil(menu);
    EXPECT_TRUE(throws<MenuError>(place, [&] { validate(menu); }));
    EXPECT_TRUE(throws<MenuError>(place, [&] { return Selector(setup, menu); }));
  }
}

}  // namespace
}  // namespace fles::test
