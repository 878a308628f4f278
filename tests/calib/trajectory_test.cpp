#include "calib/trajectory.hpp"

#include <gtest/gtest.h>

#include "sim/random.hpp"
#include "sim/telescope.hpp"

namespace fles::calib {
namespace {

TEST(Trajectory, DerivativesShareNoNoiseWithTheResiduals) {
  fles::Setup setup = sim::make_setup();
  setup.alignment.push_back({.station = 1, .rotation = {0.02, -0.01, 0}});
  const Geometry geometry(setup);
  const auto first_z = static_cast<float>(geometry.setup.z_of(0));
  Track track{};
  track.first = {.z = first_z,
                 .x = 6,
                 .y = 3,
                 .tx = 0.2F,
                 .ty = 0.1F,
                 .qp = 0.5F,
                 .covariances = {},
                 .time_fraction = 0,
                 .time_ns = 0};
  track.mass = 0.14F;
  track.momentum_measured = 1;
  sim::Random random(1);
  const auto drawn = [&] {
    std::vector<Hit> hits;
    for (std::size_t s = 0; s < geometry.setup.stations.size(); ++s) {
      const auto z = static_cast<float>(geometry.setup.z_of(s));
      hits.push_back({.station = static_cast<std::uint8_t>(s),
                      .x = 0.2F * z + static_cast<float>(random.gaussian(0.01)),
                      .y = 0.1F * z + static_cast<float>(random.gaussian(0.01)),
                      .z = z,
                      .dx = 0.01F,
                      .dy = 0.01F,
                      .dt = 5});
    }
    return Trajectory(geometry, track, hits, {}, first_z);
  };
  const Trajectory one = drawn(), other = drawn();
  ASSERT_GT((one.residuals - other.residuals).norm(), 0.01);
  for (std::size_t i = 0; i < one.points.size(); ++i) {
    const TrajectoryHit &a = one.points[i], &b = other.points[i];
    EXPECT_LT((a.derivative(a.lever) - b.derivative(b.lever)).norm(), 1e-5) << i;
  }
}

}  // namespace
}  // namespace fles::calib
