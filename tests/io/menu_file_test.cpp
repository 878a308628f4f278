#include "io/setup/menu_file.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/io/fixtures.hpp"

namespace fles::io {
namespace {

using test::replaced;
using testing::ElementsAre;
using testing::StartsWith;

const std::filesystem::path kVersion1 = FLES_SOURCE_DIR "/tests/io/menu-v1.toml";

std::string text_of(const std::vector<Cut>& cuts) {
  std::ostringstream text;
  for (const Cut& cut : cuts) text << cut.min << '<' << cut.variable << '<' << cut.max << ' ';
  return text.str();
}

TEST(MenuFile, ReadsEveryKeyOfVersion1) {
  const auto [menu, text] = read_menu({kVersion1});
  EXPECT_EQ(text, test::contents(kVersion1));
  EXPECT_EQ(menu.keep, Keep::kSelected);
  const auto [beam_spot, target, primaries, gain, sigmas, overlapping, combinations, fits, eta] = menu.events;
  EXPECT_EQ(std::tuple(beam_spot, target, primaries, gain, sigmas, overlapping, combinations, fits),
            std::tuple(false, false, 3, 7.5F, 4.0F, 32, 1'000'000, 5000));

  ASSERT_EQ(menu.channels.size(), 3U);
  EXPECT_TRUE(menu.channels[0].collinear && !menu.channels[0].antiparticle);
  const Channel& lambda = menu.channels[1];
  EXPECT_EQ(std::tuple(lambda.name, lambda.pdg, lambda.mass, lambda.antiparticle, lambda.meeting_chi2),
            std::tuple("lambda", 3122, 1.115683F, true, 15.0F));
  ASSERT_EQ(lambda.daughters.size(), 2U);
  EXPECT_EQ(lambda.daughters[0].particle + lambda.daughters[1].particle, "p+pi-");
  EXPECT_EQ(text_of(lambda.daughters[1].cuts), "0.05<pt<inf 18<chi2_primary<inf ");
  EXPECT_EQ(text_of(lambda.cuts), "0.1<pt<5 1.1<mass<1.135 -inf<chi2_ndf<6 ");
  EXPECT_EQ(text_of(lambda.final_cuts), "-inf<chi2_primary<12 ");
  EXPECT_THAT(lambda.vetoes, ElementsAre("gamma"));
  EXPECT_EQ(lambda.veto_sigmas, 2);
  EXPECT_FALSE(menu.channels[2].daughters.at(0).constrain_mass);

  ASSERT_EQ(menu.lines.size(), 2U);
  EXPECT_EQ(menu.lines[0].prescale, 1U);
  const Line& line = menu.lines[1];
  EXPECT_EQ(std::tuple(line.name, line.min_candidates, line.prescale), std::tuple("two-hyperons", 2, 10U));
  EXPECT_EQ(text_of(line.event_cuts) + text_of(line.cuts), "5<primaries<inf -3<mass_pull<3 ");
  EXPECT_THAT(line.channels, ElementsAre("lambda", "xi"));
}

TEST(MenuFile, TheDefaultIsTheRepositorysAndKeepsEverything) {
  EXPECT_EQ(default_menu_text(), test::contents(FLES_SOURCE_DIR "/config/menu.toml"));
  EXPECT_FALSE(default_menu().channels.empty());
  EXPECT_EQ(read_menu({}).menu.keep, Keep::kAll);
  EXPECT_EQ(read_menu({.keep = Keep::kSelected}).menu.keep, Keep::kSelected);
  EXPECT_EQ(read_menu({kVersion1, Keep::kAll}).menu.keep, Keep::kAll);
}

TEST(MenuFile, NamesTheLineOfAMistake) {
  const test::Scratch scratch;
  const std::string good = test::contents(kVersion1);
  const std::vector<std::array<std::string, 3>> mistakes{
      {"format_version = 1", "future = 0\nformat_version = 2", "3: format_version: version 2 is unknown"},
      {"\"selected\"", "'some'", R"(3: keep: "some" is neither "all" nor "selected")"},
      {"[events]", "[event]", "5: event: unknown key; the nearest known one is events"},
      {"min_primaries = 3", "min_primaries = 2.5", "8: events.min_primaries: expected a whole number"},
      {"split_gain = 7.5", "split_gain = nan", "9: events.split_gain: expected a number"},
      {"time_sigmas = 4", "time_sigmas = 1e40", "10: events.time_sigmas: the number is too large"},
      {"pdg = 22\n", "", "15: channel[0].pdg: it is missing"},
      {R"(["e+", "e-"])", "'e+ e-'", "19: channel[0].daughters: expected a list of daughters"},
      {R"(["e+", "e-"])", "[11, -11]", "19: channel[0].daughters: expected a list of daughters"},
      {"collinear = true", "collinear = 1", "20: channel[0].collinear: expected true or false"},
      {"cuts.mass = {", "cuts = 3 #", "21: channel[0].cuts: expected a table, as in cuts = { ... }"},
      {"{ particle = \"pi-", "{ partikel = \"pi-", "29: channel[1].daughters[1].partikel: unknown key"},
      {"[\"gamma\"]", "'gamma'", "30: channel[1].vetoes: expected a list of texts"},
      {"chi2_ndf.max = 6", "chi2_ndf = 6", "36: channel[1].cuts.chi2_ndf: expected { min"},
      {"chi2_ndf.max = 6", "chi2_ndf = {}", "36: channel[1].cuts.chi2_ndf: expected { min"},
      {"chi2_ndf.max = 6", "chi2_ndf.maks = 6", "36: channel[1].cuts.chi2_ndf.maks: unknown key"},
      {"pt.max = 5", "pt.min = 5", "37: not valid TOML"},
      {"prescale = 10", "prescale = -1", "58: line[1].prescale: expected a whole number from 0 to 4294967295"},
      {"prescale = 10", "prescale = 10\n" + std::string(3 << 20, '\n'), " a menu may have at most 3 MiB"},
      // These are validate()'s to find.
      {"time_sigmas = 4", "time_sigmas = -4", "10: events.time_sigmas: "},
      {"\"p+\"", "'proton'", "29: channel[1].daughters[0]"},
      {"chi2_ndf.max", "chi_ndf.max", "36: channel[1].cuts.chi_ndf: "},
      {"chi2_ndf.max", "'chi[2.'.max", "33: channel[1].cuts.chi[2.: "},
      {"two-hyperons", "minimum-bias", "53: line[1].name: "},
      {R"("lambda", "xi"])", "'omega']", "55: line[1].channels"}};
  for (const auto& [from, to, error] : mistakes) {
    const std::filesystem::path file = scratch.write("menu.toml", replaced(good, from, to));
    EXPECT_THAT(scratch.error_of([&] { return read_menu({file}); }), StartsWith("menu.toml:" + error));
  }
  EXPECT_THAT(scratch.error_of([&] { return parse_menu(replaced(good, "chi2_ndf.", "chi_ndf."), "menu.toml"); }),
              testing::EndsWith("; the nearest is chi2_ndf"));
}

}  // namespace
}  // namespace fles::io
