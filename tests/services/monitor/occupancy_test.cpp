// The modules' occupancy, from the workers' samples to the comparison with a reference run.
#include "services/monitor/occupancy.hpp"

#include <gmock/gmock.h>

#include <array>
#include <map>
#include <numeric>
#include <random>

#include "io/files/file_error.hpp"
#include "io/setup/setup_file.hpp"
#include "reco/sts/words.hpp"
#include "services/monitor/module_list.hpp"
#include "services/monitor/occupancy_reference.hpp"
#include "services/worker/occupancy_watch.hpp"
#include "tests/cli/process.hpp"
#include "tests/services/monitor/made_status.hpp"

namespace fles::farm::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using State = ModuleOccupancy::State;
using Counts = std::vector<std::uint64_t>;

/// `noise` is the part of the samples that all modules share evenly.
Counts drawn_counts(double samples_per_module, double noise, std::mt19937& random) {
  Counts counts;
  for (int module = 0; module < kMadeModules; ++module) {
    const double mean = samples_per_module * (noise + (1 - noise) * made_load(module));
    counts.push_back(std::poisson_distribution<std::uint64_t>(mean)(random));
  }
  return counts;
}

std::map<int, State> faults_in(const std::vector<ModuleOccupancy>& modules) {
  std::map<int, State> faults;
  for (std::size_t module = 0; module < modules.size(); ++module) {
    if (modules[module].is_faulty()) faults[static_cast<int>(module)] = modules[module].state;
  }
  return faults;
}

std::map<int, State> faults_in(const Counts& digis, const Counts& reference) {
  return faults_in(compare_occupancy(digis, reference, std::array<bool, kMadeModules>{}));
}

TEST(Occupancy, OfASoundDetectorHasNoFaultAtAnyBeamRateOrLengthOfRun) {
  std::mt19937 random(1);
  for (const double reference_samples : {10.0, 300.0, 4000.0}) {
    for (const double reference_noise : {0.001, 0.1, 0.6}) {
      const Counts reference = drawn_counts(reference_samples, reference_noise, random);
      for (const double samples : {0.01, 0.3, 1.0, 10.0, 200.0, 6400.0, 1e6}) {
        for (const double noise : {0.001, 0.1, 0.6, 1.0}) {
          EXPECT_THAT(faults_in(drawn_counts(samples, noise, random), reference), IsEmpty())
              << samples << " with noise " << noise << " against " << reference_samples << " with " << reference_noise;
        }
      }
    }
  }
}

TEST(Occupancy, ShowsADeadALowAndAHotModuleAndBlamesNoOther) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 20; ++trial) {
    const Counts reference = drawn_counts(4000, 0.05, random);
    Counts digis = drawn_counts(3000, trial % 2 == 0 ? 0.05 : 0.3, random);
    const auto pick = [&](int station) {
      return station * kMadeModules / 8 + static_cast<int>(random() % (kMadeModules / 8));
    };
    const std::array picked{pick(0), pick(1), pick(2)};
    digis[picked[0]] = 0;
    digis[picked[1]] /= 20;
    // In the end it has nearly all digis.
    digis[picked[2]] *= 5 << trial;
    EXPECT_THAT(faults_in(digis, reference),
                ElementsAre(Pair(picked[0], State::kDead), Pair(picked[1], State::kLow), Pair(picked[2], State::kHot)));
  }
}

TEST(Occupancy, BlamesTheDeadModulesEvenIfTheyAreMost) {
  std::mt19937 random(3);
  Counts digis = drawn_counts(2000, 0.05, random);
  std::fill_n(digis.begin(), 700, 0);
  const std::map<int, State> faults = faults_in(digis, drawn_counts(4000, 0.05, random));
  EXPECT_EQ(faults.size(), 700);
  EXPECT_THAT(faults, testing::Each(Pair(testing::Lt(700), State::kDead)));
}

TEST(Occupancy, JudgesNoModuleThatIsMaskedOrHasTooFewSamples) {
  const std::vector<ModuleOccupancy> modules = compare_occupancy(
      Counts{0, 0, 500, 500, 0}, Counts{1000, 10, 1000, 1000, 1000}, std::array{true, false, false, false, false});
  const auto is = [](State state) { return testing::Field(&ModuleOccupancy::state, state); };
  EXPECT_THAT(modules, ElementsAre(is(State::kMasked), is(State::kUnknown), is(State::kGood), is(State::kGood),
                                   is(State::kDead)));
  EXPECT_EQ(modules[2].share, 0.5);
  EXPECT_THAT(compare_occupancy(Counts{0, 900}, {}, std::array{false, false}), testing::Each(is(State::kUnknown)));
}

TEST(RecentOccupancy, ShowsALateFaultSoonAndThenItsRepair) {
  constexpr int kBusy = 0;
  constexpr int kQuiet = 111;
  std::mt19937 random(4);
  RecentOccupancy recent(made_occupancy(4000));
  proto::Status status = made_status(0);
  add_modules(status, made_occupancy(0));
  // Each step brings the samples of one mark.
  const auto run = [&](int steps, bool broken) {
    for (int step = 0; step < steps; ++step) {
      Counts digis = drawn_counts(105, 0, random);
      if (broken) digis[kBusy] = digis[kQuiet] = 0;
      add(*status.mutable_quality()->mutable_occupancy()->mutable_digis(), CountList(digis.begin(), digis.end()));
      status.set_run_seconds(status.run_seconds() + 5);
      recent.add(status);
    }
    return faults_in(recent.modules());
  };
  for (int step = 0; step < 100; ++step) ASSERT_THAT(run(1, false), IsEmpty());
  EXPECT_THAT(run(1, true), ElementsAre(Pair(kBusy, State::kDead)));
  EXPECT_THAT(run(15, true), ElementsAre(Pair(kBusy, State::kDead), Pair(kQuiet, State::kDead)));
  EXPECT_THAT(run(1, false), ElementsAre(Pair(kQuiet, testing::_)));
  EXPECT_THAT(run(15, false), IsEmpty());

  // A restarted scheduler has heard from only some stores.
  add_modules(status, made_occupancy(500));
  EXPECT_THAT(run(1, false), IsEmpty());
  EXPECT_EQ(recent.modules()[kBusy].state, State::kGood);
}

class Sampling : public testing::Test {
 protected:
  static constexpr std::uint32_t kMaskedChannel = 5;

  Sampling() { setup_.modules.push_back({.address = modules_.addresses(2), .masked_channels = {kMaskedChannel}}); }

  fles::Setup setup_ = io::read_setup(std::filesystem::path(FLES_SOURCE_DIR) / "config/setup.toml");
  proto::Status::Modules modules_ = list_modules(setup_);
};

TEST_F(Sampling, CountsRawWordsByModuleWhateverTheirPattern) {
  Mapping mapping;
  for (int link = 0; link < 3; ++link) mapping.equipment[7].at(link) = Asic{.address = modules_.addresses(link)};
  // Its period divides the stride. The last three are masked, unconnected and no digi.
  const std::array pattern{Word::hit(0, 1, 9, 0), Word::hit(0, 1, 9, 0), Word::hit(0, 1, 9, 0),
                           Word::hit(1, 1, 9, 0), Word::hit(2, 1, 9, 0), Word::hit(2, kMaskedChannel, 9, 0),
                           Word::hit(9, 1, 9, 0), Word::hit(0, 1, 0, 0)};
  std::vector<Word> words;
  while (words.size() < 1024) words.insert(words.end(), pattern.begin(), pattern.end());
  std::vector<EpochWords> epochs;
  for (std::int64_t epoch = 0; epoch < 5000; ++epoch)
    epochs.push_back({epoch * kEpochNs, std::as_bytes(std::span(words)).data(), 1024, 7});

  const proto::Occupancy occupancy =
      OccupancyWatch(setup_, mapping).sample({.core = {0, 4096 * kEpochNs}, .raw = {epochs}});
  ASSERT_EQ(occupancy.digis_size(), modules_.addresses_size());
  EXPECT_EQ(occupancy.layout(), modules_.layout());
  constexpr double kEighth = OccupancyWatch::kMostSamplesPerSlice / 8.0;
  for (const auto& [module, eighths] : {std::pair{0, 3}, {1, 1}, {2, 1}})
    EXPECT_NEAR(static_cast<double>(occupancy.digis(module)), eighths * kEighth, 4 * std::sqrt(eighths * kEighth));
  EXPECT_LT(occupancy.ByteSizeLong(), modules_.addresses_size() + 20);
}

TEST_F(Sampling, GathersSmallSlicesAndLeavesOutTheirHalos) {
  Digis digis;
  for (std::int64_t ns = 0; ns < 6400; ++ns) digis.push_back({ns, modules_.addresses(ns < 3200 ? 3 : 4), 0, 1});
  OccupancyWatch watch(setup_, {});
  const SliceInput slice{.core = {0, 3200}, .digis = {view_of(digis)}};
  int samples = 100;
  for (; samples < modules_.addresses_size(); samples += 100) EXPECT_THAT(watch.sample(slice).digis(), IsEmpty());
  const proto::Occupancy occupancy = watch.sample(slice);
  EXPECT_EQ(count_at(occupancy.digis(), 3), samples);
  EXPECT_EQ(count_at(occupancy.digis(), 4), 0);
  EXPECT_THAT(watch.sample(slice).digis(), IsEmpty());
}

TEST_F(Sampling, DoesNotJudgeTheModulesThatTheMappingDoesNotRead) {
  Mapping mapping;
  for (int link = 0; link < 2; ++link) mapping.equipment[7].at(link) = Asic{.address = modules_.addresses(link)};
  mapping.equipment[7].at(0).value().masked.set(3);
  mapping.equipment[7].at(1).value().masked.set();
  mask_unread_modules(mapping, modules_);
  for (int module = 0; module < modules_.masked_size(); ++module) EXPECT_EQ(modules_.masked(module), module != 0);
}

TEST_F(Sampling, NamesItsModulesAlikeWhateverIsMasked) {
  setup_.stations.back().masked = true;
  setup_.modules[0].masked_channels.resize(kModuleChannels);
  std::iota(setup_.modules[0].masked_channels.begin(), setup_.modules[0].masked_channels.end(), 0);
  const proto::Status::Modules masked = list_modules(setup_);
  EXPECT_EQ(masked.layout(), modules_.layout());
  for (int module = 0; module < masked.masked_size(); ++module)
    EXPECT_EQ(masked.masked(module), module == 2 || masked.stations(module) + 1 == setup_.stations.size());
  setup_.stations.pop_back();
  EXPECT_NE(list_modules(setup_).layout(), modules_.layout());
}

TEST(Reference, IsRefusedWithTheCause) {
  const io::test::Scratch scratch;
  const std::filesystem::path stores = std::filesystem::path(FLES_SOURCE_DIR) / "tests/services/farm";
  for (const auto& [folder, cause] : {std::pair{scratch / "typo", "there is no such folder"},
                                      {scratch / ".", "store"},
                                      {stores / "store-v1", "the run's input was hits"}}) {
    const auto read = [path = folder] { static_cast<void>(read_reference(path)); };
    EXPECT_THAT(read, testing::ThrowsMessage<io::FileError>(
                          testing::AllOf(testing::StartsWith("monitor.reference"), testing::HasSubstr(cause))));
  }
}

}  // namespace
}  // namespace fles::farm::test
