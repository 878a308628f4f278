// A driver may take many seconds to compile the fit for each new setup, so these tests use only two.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "reco/backends/opencl/devices.hpp"
#include "reco/fitter.hpp"
#include "sim/telescope.hpp"
#include "tests/cli/process.hpp"
#include "tests/reco/checks.hpp"
#include "tests/reco/scenes.hpp"

namespace fles::test {
namespace {

using io::test::Outcome;
using io::test::Words;
using testing::HasSubstr;

const std::vector<opencl::Device> kDevices{{nullptr, "Some CPU", false, ""},
                                           {nullptr, "Sloppy GPU", true, "it has no denormal numbers"},
                                           {nullptr, "Good GPU 0", true, ""}};

TEST(OpenClDevices, AreChosenByNumberOrNameAndElseAGpuThatIsExact) {
  EXPECT_EQ(choose_device(kDevices, "").name, "Good GPU 0");
  EXPECT_EQ(choose_device(kDevices, "0").name, "Some CPU");
  EXPECT_EQ(choose_device(kDevices, "CPU").name, "Some CPU");
}

TEST(OpenClDevices, AreRefusedWithTheReason) {
  EXPECT_TRUE(throws<BackendError>("it has no denormal numbers", [] { return choose_device(kDevices, "Sloppy"); }));
  EXPECT_TRUE(throws<BackendError>("matches '3'; 0 is Some CPU", [] { return choose_device(kDevices, "3"); }));
  EXPECT_TRUE(throws<BackendError>("no device was found", [] { return opencl::choose_device({}, ""); }));
}

class OpenCl : public testing::Test {
 protected:
  void SetUp() override {
    try {
      static_cast<void>(choose_device(opencl::list_devices(), ""));
    } catch (const BackendError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  /// Runs `fles COMMAND` on the sample, into a folder of the name `out`.
  [[nodiscard]] Outcome run(const std::string& command, const std::string& out, const Words& options) const {
    Words words{
        FLES_PROGRAM, command,      io::test::kSample / "hits.csv.zst", "--setup", io::test::kSample / "setup.toml",
        "--out",      scratch / out};
    words.insert(words.end(), options.begin(), options.end());
    return io::test::run_process(words, scratch);
  }

  io::test::Scratch scratch;
};

/// Hits that no particle left, with errors from 1 um to none at all.
void add_wild_lists(const Setup& setup, Hits& hits, std::vector<HitList>& lists) {
  sim::Random random(3);
  for (int i = 0; i < 1000; ++i) {
    HitList& list = lists.emplace_back();
    const double reach = i % 10 == 0 ? 0 : std::pow(10, random.uniform(-3, 2.5));
    const auto place = [&] { return static_cast<float>(random.uniform(-reach, reach)); };
    const auto error = [&] {
      return random.chance(0.1) ? 1e6F : static_cast<float>(std::pow(10, random.uniform(-4, 0)));
    };
    for (std::size_t s = 0; s < setup.stations.size(); ++s) {
      if (s % 2 == 0 && random.chance(0.4)) continue;
      list.push_back(hits.size());
      hits.push_back({.id = hits.size(),
                      .station = static_cast<std::uint8_t>(s),
                      .x = place(),
                      .y = place(),
                      .z = static_cast<float>(setup.stations[s].z),
                      .time = {1'700'000'000'000'000'000, 0},
                      .dx = error(),
                      .dy = error(),
                      .dt = 3});
    }
  }
}

TEST_F(OpenCl, GivesTheBytesOfTheCpuToFitterAndReconstructor) {
  fles::Setup setup = sim::make_setup({.strips = 4, .pixels = 2, .field = -1.5});
  const sim::Gun gun = busy_beam(setup, 1, 30);
  const Resources device{Backend::kOpenCl, 2};
  const Resources cpu{Backend::kScalar, 1};

  Reconstructor reconstructor(setup, {}, device);
  EXPECT_EQ(reconstructor.backend(), Backend::kOpenCl);
  const Tracks found = reconstructor.run(gun.hits());
  EXPECT_GT(found.tracks.size(), 1000U);
  EXPECT_TRUE(same_bytes(found, Reconstructor(setup, {}, cpu).run(gun.hits())));

  Hits hits = gun.hits();
  std::vector<HitList> lists;
  for (const Track& track : found.tracks) lists.push_back(ids_of(found, track));
  add_wild_lists(setup, hits, lists);
  setup.field.ends_in_field = true;
  for (Station& station : setup.stations) station.half_size = {320, 320};
  Fitter fitter(setup, {}, device);
  const Tracks fitted = fitter.fit_ids(hits, lists);
  EXPECT_TRUE(fits_are_sound(fitted));
  EXPECT_TRUE(same_bytes(fitted, Fitter(setup, {}, cpu).fit_ids(hits, lists)));
  EXPECT_EQ(fitter.fit_ids(hits, std::span(lists).first(1)).tracks.front(), fitted.tracks.front());
  EXPECT_TRUE(throws<BackendError>("double precision", [&] { return Fitter(setup, {}, device, Precision::kDouble); }));
}

TEST_F(OpenCl, GivesTheFileOfTheCpuToRecoAndFarm) {
  ASSERT_EQ(run("reco", "cpu", {"--backend", "simd"}).status, 0);
  for (const std::string command : {"reco", "farm"}) {
    const Outcome outcome = run(command, command, {"--backend", "opencl"});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(io::test::contents(scratch / command / "summary.json"), HasSubstr("opencl ("));
    EXPECT_TRUE(io::test::contents(scratch / command / "tracks.csv") == io::test::contents(scratch / "cpu/tracks.csv"));
  }
}

TEST_F(OpenCl, NamesADeviceThatIsNotThere) {
  for (const std::string command : {"reco", "farm"}) {
    const Outcome outcome = run(command, "out", {"--backend", "opencl", "--opencl-device", "abacus"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("no usable device matches 'abacus'"));
  }
}

}  // namespace
}  // namespace fles::test
