// What tracks without noise do to the stations' z, if the model is not quite theirs.

#include "calib/model_faults.hpp"

#include <gtest/gtest.h>

#include "calib/global_fit.hpp"
#include "calib/weak_modes.hpp"
#include "sim/telescope.hpp"
#include "sim/transport.hpp"

namespace fles::calib {
namespace {

class ModelFaults : public testing::Test {
 protected:
  static constexpr int kTracks = 40;

  /// Each track keeps the share `kept` of its momentum in each station of the `real` detector.
  static Sample sample_in(const fles::Setup& real, double kept = 1) {
    sim::Random random(1);
    Sample sample;
    Tracks& found = sample.found.tracks;
    for (int i = 0; i < kTracks; ++i) {
      sim::Particle particle{.tx = random.uniform(-0.25, 0.25),
                             .ty = random.uniform(-0.3, 0.3),
                             .qp = (i % 2 == 0 ? 1 : -1) / random.uniform(0.8, 3)};
      Track track{};
      track.first_hit = found.hit_ids.size();
      track.mass = kPionMass;
      track.momentum_measured = 1;
      for (const Station& station : real.stations) {
        EXPECT_TRUE(sim::fly_to(station.z, real.field, particle));
        const auto [x, y, tx, ty, qp, z] =
            std::array{static_cast<float>(particle.x),  static_cast<float>(particle.y),
                       static_cast<float>(particle.tx), static_cast<float>(particle.ty),
                       static_cast<float>(particle.qp), static_cast<float>(30 + 10 * track.hit_count)};
        if (track.hit_count == 0) track.first = {z, x, y, tx, ty, qp, {}, 0, 0};
        found.hit_ids.push_back(found.hit_ids.size());
        sample.chunk.hits.push_back({.station = static_cast<std::uint8_t>(track.hit_count++),
                                     .x = x,
                                     .y = y,
                                     .z = z,
                                     .dx = 0.001F,
                                     .dy = 0.01F,
                                     .dt = 5});
        particle.qp /= kept;
      }
      found.tracks.push_back(track);
      sample.found.events.event_of_track.push_back(kNoEvent);
    }
    return sample;
  }

  static NormalEquations equations_of(const Geometry& geometry, const Sample& sample) {
    NormalEquations equations(geometry.parts.size(), kMotions);
    RecordStream(geometry, {}, [&](const Records& records) { equations.add(records.positions); }).add(sample);
    return equations;
  }

  /// The shift and the stretch in z, after five fits of so many tracks.
  [[nodiscard]] std::array<WeakMode, 2> aligned_to(const fles::Setup& real, double tracks) const {
    const Sample sample = sample_in(real);
    const std::vector<double> survey{0.1, 0.1, 0.1, 0.01, 0.01, 0.01};
    Constants motions{kMotions, {survey, survey, survey}};
    for (int fit = 0; fit < 5; ++fit) {
      NormalEquations equations = equations_of(bare, sample);
      equations.matrix() *= tracks / kTracks;
      equations.vector *= tracks / kTracks;
      if (fit > 0) {
        const Eigen::MatrixXd matrix = equations.matrix().selfadjointView<Eigen::Lower>();
        equations.vector -= matrix * Eigen::Map<const Eigen::VectorXd>(motions.values.data(), matrix.rows());
      }
      allow_for_model_faults(bare.parts, equations);
      solve(std::move(equations), bare.parts, motions);
    }
    const std::vector<WeakMode> modes = weak_modes(bare.setup, bare.parts, motions);
    return {*std::ranges::find(modes, "shift in z", &WeakMode::name),
            *std::ranges::find(modes, "stretch in z", &WeakMode::name)};
  }

  /// Its material scatters and slows too little to matter.
  const Geometry bare{sim::make_setup({.radiation_lengths = 1e-5})};
};

TEST_F(ModelFaults, ThePathFollowsTheMapFromNodeToNode) {
  const Geometry empty(sim::make_setup({.radiation_lengths = 0}));
  const Sample sample = sample_in(empty.setup);
  for (const Track& track : sample.found.tracks.tracks) {
    const Trajectory path(empty, track, sample.hits_of(track), {}, track.first.z);
    EXPECT_LT(path.residuals.lpNorm<Eigen::Infinity>(), 2e-4);
  }
}

TEST_F(ModelFaults, ElectronsThatRadiatePullFarLessThanIfTakenForHadrons) {
  const Geometry geometry(sim::make_setup());
  const Sample electrons = sample_in(geometry.setup, 1 - geometry.setup.stations[0].radiation_lengths);
  NormalEquations as_hadrons(geometry.parts.size(), kMotions);
  for (const Track& track : electrons.found.tracks.tracks)
    as_hadrons.add(reduced(record_of({geometry, track, electrons.hits_of(track), {}, track.first.z})));
  const auto z = Eigen::seqN(2, geometry.parts.size(), kMotions);
  EXPECT_LT(std::abs(equations_of(geometry, electrons).vector(z).sum()), std::abs(as_hadrons.vector(z).sum()) / 3);
}

TEST_F(ModelFaults, NoNumberOfTracksMakesTheTrackerFollowAWrongMap) {
  fles::Setup real = bare.setup;
  real.field.axes[2].first += 0.02;
  real.field.axes[2].step *= 1.0004;
  for (const double tracks : {1e3, 1e6, 1e9}) {
    for (const WeakMode& mode : aligned_to(real, tracks)) {
      EXPECT_LT(std::abs(mode.size), mode.error) << mode.name << ", " << tracks;
      EXPECT_LT(mode.error, 0.002) << mode.name << ", " << tracks;
    }
  }
}

TEST_F(ModelFaults, ARealStretchOfAMillimetreIsFound) {
  fles::Setup real = bare.setup;
  for (Station& station : real.stations) station.z += 0.1 * (station.z - 65) / std::sqrt(525.0);
  const WeakMode stretch = aligned_to(real, 1e6)[1];
  EXPECT_NEAR(stretch.size, 0.1, 0.015);
  EXPECT_TRUE(stretch.is_determined);
}

}  // namespace
}  // namespace fles::calib
