// A beam telescope whose planes and clocks are off, from its hits to an aligned result.

#include <fmt/core.h>

#include <Eigen/Dense>
#include <cstring>
#include <numeric>
#include <regex>

#include "calib/cholesky.hpp"
#include "sim/random.hpp"
#include "tests/calib/commands.hpp"

namespace fles::io::test {
namespace {

struct Flaw {
  double x = 0, y = 0, rotation = 0, clock = 0;
};
using Flaws = std::array<Flaw, 6>;

class Telescope : public Commands {
 protected:
  /// Six planes with errors of 10 um and 2 ns, in mm.
  void record(const Flaws& flaws, int particles, std::uint64_t seed = 1, bool mixed = false) const {
    std::string text = "[units]\nlength = \"mm\"\n[particles]\nmomentum = 100\n";
    for (int s = 0; s < 6; ++s)
      text += fmt::format(
          "[[station]]\ndetector = \"mvd\"\nz = {}\nhalf_size = [15, 15]\nradiation_lengths = 0.001\nmax_dt = 5\n",
          50 * s);
    scratch.write("setup.toml", text);
    text = "station,x,y,z,dx,dy,t,dt\n";
    sim::Random random(seed);
    for (int i = 1; i <= particles; ++i) {
      double x = random.uniform(-10, 10), y = random.uniform(-10, 10);
      const double tx = random.gaussian(0.005), ty = random.gaussian(0.005);
      for (int s = 0; s < 6; ++s, x += 50 * tx, y += 50 * ty) {
        if (mixed) x = random.uniform(-10, 10);
        const Flaw& flaw = flaws.at(s);
        text +=
            fmt::format("{},{},{},{},0.01,0.01,{},2\n", s, x - 10 * flaw.x + flaw.rotation * y + random.gaussian(0.01),
                        y - 10 * flaw.y - flaw.rotation * x + random.gaussian(0.01), 50 * s,
                        1000.0 * i + s / 6.0 + flaw.clock + random.gaussian(2));
      }
    }
    scratch.write("hits.csv", text);
  }

  [[nodiscard]] Words align() const { return {"align", "--setup", setup, hits, "--out", aligned}; }

  /// Less the straight line through them, which no track can see.
  static std::vector<double> without_trend(std::vector<double> values) {
    double mean = 0, slope = 0;
    for (int s = 0; s < 6; ++s) {
      mean += values[s] / 6;
      slope += values[s] * (s - 2.5) / 17.5;
    }
    for (int s = 0; s < 6; ++s) values[s] -= mean + slope * (s - 2.5);
    return values;
  }

  std::filesystem::path setup = scratch / "setup.toml", hits = scratch / "hits.csv";
};

TEST_F(Telescope, AnyShiftsRotationsAndClocksAreFound) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    sim::Random random(seed);
    const double size = 0.01 * static_cast<double>(seed * seed);
    // A rotation of the whole, which no track can see, turns the shifts.
    const double reach = 3e-4 + 0.02 * size;
    Flaws flaws;
    for (Flaw& flaw : flaws)
      flaw = {random.gaussian(size), random.gaussian(size), random.gaussian(0.01), random.gaussian(1000 * size)};
    record(flaws, 1000, seed);
    EXPECT_THAT(fles(align()), HasSubstr("the survey holds them: shift in x"));
    for (const auto& [name, member, tolerance] : {std::tuple{"shift_x", &Flaw::x, reach},
                                                  {"shift_y", &Flaw::y, reach},
                                                  {"rotation_z", &Flaw::rotation, 3e-4},
                                                  {"time_offset", &Flaw::clock, 0.3}}) {
      std::vector<double> left = column_of(aligned / "alignment.csv", name);
      for (int s = 0; s < 6; ++s) left.at(s) -= flaws.at(s).*member;
      EXPECT_THAT(without_trend(left), testing::Each(testing::DoubleNear(0, tolerance))) << name << ", seed " << seed;
    }
    const std::vector<double> rotations = column_of(aligned / "alignment.csv", "rotation_z");
    EXPECT_NEAR(std::reduce(rotations.begin(), rotations.end()) / 6, 0, 1e-3) << "the survey holds it, seed " << seed;
    EXPECT_THAT(fles({"reco", "--setup", aligned / "setup.toml", hits, "--out", out}),
                HasSubstr("Alignment: the sensors and their clocks are in place"));
    const std::vector<double> ndf = column_of(out / "tracks.csv", "ndf");
    EXPECT_GT(std::ranges::count(ndf, 13), 990) << seed;
  }
}

TEST_F(Telescope, ARunAFarmAndQaNameTheStationThatIsOff) {
  record({{{}, {}, {}, {.x = 0.003}}}, 1000);
  const std::regex verdict("Alignment: station 3 is off by about (29|30|31) µm: run fles align\n");
  for (const Words& words : {Words{"farm", "--setup", setup, hits, "--out", out},
                             Words{"reco", "--setup", setup, hits, "--out", out}, Words{"qa", out}}) {
    const std::string printed = fles(words);
    EXPECT_TRUE(std::regex_search(printed, verdict)) << printed;
  }
  EXPECT_THAT(contents(out / "qa.html"), HasSubstr("station 3 is off"));

  const nlohmann::json report =
      json_of({"qa", out, "--json", "--residuals", scratch / "residuals.csv", "--sensors", scratch / "sensors.csv"});
  EXPECT_NEAR(report.at("station_3_residual_median_x").get<double>(), -0.003, 2e-4);
  EXPECT_NEAR(report.at("station_0_pull_width_y").get<double>(), 1, 0.1);
  EXPECT_NEAR(report.at("station_5_pull_width_t").get<double>(), 1, 0.1);
  EXPECT_GT(report.at("station_1_hit_efficiency").get<double>(), 0.99);
  EXPECT_NEAR(static_cast<double>(column_of(scratch / "residuals.csv", "residual_x").size()), 6000, 120);
  EXPECT_NEAR(column_of(scratch / "sensors.csv", "mean_x").at(3), -0.003, 2e-4);

  std::filesystem::remove(hits);
  EXPECT_THAT(fles({"qa", out}), HasSubstr("input is gone"));
}

TEST_F(Telescope, TooFewTracksOrOnlyChanceGiveNoConstants) {
  for (const bool mixed : {false, true}) {
    record({}, mixed ? 3000 : 50, 1, mixed);
    const Outcome outcome = attempt(align());
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, testing::AnyOf(HasSubstr("too few tracks"), HasSubstr("not converged")));
    EXPECT_FALSE(std::filesystem::exists(aligned / "setup.toml"));
  }
}

TEST_F(Telescope, AStationThatStaysLostGivesNoConstants) {
  record({{{}, {}, {.rotation = 0.9}}}, 1000);
  const Outcome outcome = attempt(align());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("station 2 cannot be aligned"));
  EXPECT_FALSE(std::filesystem::exists(aligned / "setup.toml"));
}

TEST_F(Telescope, AnInputThatIsCutOffIsUsedButIsNoSuccess) {
  record({}, 40'000);
  const std::filesystem::path slices = scratch / "hits.fles";
  fles({"convert", "--setup", setup, hits, "--out", slices});
  std::filesystem::resize_file(slices, std::filesystem::file_size(slices) * 3 / 4);
  for (const Words& words : {Words{"align", "--setup", setup, slices, "--out", aligned},
                             Words{"reco", "--setup", setup, slices, "--out", out}, Words{"qa", out}}) {
    const Outcome outcome = attempt(words);
    EXPECT_EQ(outcome.status, 1) << words[0];
    EXPECT_THAT(outcome.err, HasSubstr("cut off")) << words[0];
  }
  EXPECT_TRUE(std::filesystem::exists(aligned / "setup.toml"));
  EXPECT_TRUE(std::filesystem::exists(out / "qa.html"));
}

TEST_F(Telescope, NoInputAndNoFileOfTheUserIsReplaced) {
  record({}, 300);
  const std::string given = contents(setup);
  EXPECT_EQ(attempt({"align", "--setup", setup, hits, "--out", scratch / "."}).status, 1);
  EXPECT_EQ(contents(setup), given);
  fles(align());
  const std::string first = contents(aligned / "alignment.csv");
  fles({"align", "--setup", setup, hits, "--out", aligned, "--threads", "1"});
  EXPECT_EQ(contents(aligned / "alignment.csv"), first);
  scratch.write("aligned/setup.toml", given);
  EXPECT_EQ(attempt(align()).status, 1);
  EXPECT_EQ(contents(aligned / "setup.toml"), given);
}

TEST_F(Telescope, MillepedesRecordsFitTheirTracks) {
  record({{{}, {.x = 0.01}}}, 300);
  Words words = align();
  words.emplace_back("--millepede");
  fles(words);
  const std::string bytes = contents(aligned / "millepede.bin");
  double chi2 = 0, ndf = 0;
  for (std::size_t at = 0; at < bytes.size();) {
    std::int32_t count = 0;
    std::memcpy(&count, bytes.data() + at, 4);
    std::vector<float> numbers(count / 2);
    std::vector<std::int32_t> indices(count / 2);
    std::memcpy(numbers.data(), bytes.data() + at + 4, 2 * count);
    std::memcpy(indices.data(), bytes.data() + at + 4 + 2 * count, 2 * count);
    at += 4 + 4 * count;
    // A row is a residual, and the derivatives by the four local parameters.
    Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(12, 5);
    int zeros = 0;
    for (std::size_t i = 1; i < numbers.size(); ++i) {
      zeros += indices[i] == 0 ? 1 : 0;
      if (zeros % 2 == 1) rows(zeros / 2, indices[i]) = numbers[i];
      if (zeros % 2 == 0 && indices[i] != 0) {
        EXPECT_THAT(indices[i], testing::AllOf(testing::Ge(11), testing::Le(66)));
      }
    }
    const Eigen::MatrixXd local = rows.rightCols(4);
    const Eigen::VectorXd fitted = local * (local.transpose() * local).llt().solve(local.transpose() * rows.col(0));
    chi2 += (rows.col(0) - fitted).squaredNorm();
    ndf += zeros / 2.0 - 4;
  }
  EXPECT_GT(ndf, 2300);
  EXPECT_NEAR(chi2 / ndf, 1, 0.1);
}

TEST(Cholesky, AgreesWithEigenAcrossItsTiles) {
  constexpr int kSize = 400;
  Eigen::MatrixXd matrix(kSize, kSize);
  for (int i = 0; i < kSize * kSize; ++i)
    matrix(i / kSize, i % kSize) = std::exp(-std::abs(i / kSize - i % kSize) / 150.0);
  const Eigen::MatrixXd expected = matrix.llt().matrixL();
  ASSERT_TRUE(calib::factorise({matrix.data(), kSize, kSize}));
  EXPECT_TRUE(Eigen::MatrixXd(matrix.triangularView<Eigen::Lower>()).isApprox(expected, 1e-10));
  matrix = -Eigen::MatrixXd::Identity(kSize, kSize);
  EXPECT_FALSE(calib::factorise({matrix.data(), kSize, kSize}));
}

}  // namespace
}  // namespace fles::io::test
