#include "reco/tracking/chain/defaults.hpp"

#include <algorithm>

#include "reco/detector/layout.hpp"
#include "reco/tracking/kalman/motion.hpp"

namespace fles {
namespace {

/// Of a straight track that crosses three stations in a row.
float steepest_slope(const Setup& setup) {
  double slope = 0;
  for (std::size_t s = 0; s + 2 < setup.stations.size(); ++s) {
    const std::array<double, 2> first = extent_of(setup, s);
    const std::array<double, 2> last = extent_of(setup, s + 2);
    slope = std::max(slope, std::max(first[0] + last[0], first[1] + last[1]) / (setup.z_of(s + 2) - setup.z_of(s)));
  }
  return static_cast<float>(std::min<double>(slope, kMaxSlope));
}

/// From the tracks along the axis to the steepest ones, which have the most room for chance.
std::vector<Pass> passes_without_target(const Setup& setup) {
  const float steepest = steepest_slope(setup);
  std::vector<Pass> passes;
  for (const float angle : {0.03F, 0.3F, kMaxSlope}) {
    if (!passes.empty() && passes.back().pointing_angle >= steepest) break;
    passes.push_back({.min_momentum = 0.5F,
                      .pointing_angle = std::min(angle, steepest),
                      .min_chain = passes.empty() ? 4 : 3,
                      .measure_density = true});
  }
  passes.push_back(
      {.min_momentum = 0.1F, .pointing_angle = steepest, .min_chain = 3, .skip_station = true, .min_score = 1});
  return passes;
}

}  // namespace

int most_stations_asked(const Setup& setup) {
  const auto live = static_cast<int>(std::ranges::count(setup.stations, false, &Station::masked));
  return std::max(live - 1, static_cast<int>(kMinStations));
}

std::vector<Pass> default_passes(const Setup& setup) {
  const Setup tracker = with_whole_tracker(setup);
  std::vector<Pass> passes = points_at_target(tracker) ? Settings{}.passes : passes_without_target(tracker);
  const auto behind_target = std::ranges::count_if(
      tracker.stations, [&, z = focus_of(tracker)[2]](const Station& one) { return one.z > z && !one.masked; });
  const int most =
      std::clamp(static_cast<int>(behind_target) - 1, static_cast<int>(kMinStations), most_stations_asked(tracker));
  for (Pass& pass : passes) {
    pass.min_stations = std::min(pass.min_stations, most);
    pass.min_chain = std::min(pass.min_chain, most);
    // Those momenta are for particles of about 1 GeV.
    if (setup.momentum && setup.field.values.empty())
      pass.min_momentum = std::max(pass.min_momentum * static_cast<float>(*setup.momentum), 1 / kMaxQp);
  }
  return passes;
}

Settings adapted(Settings settings, const Setup& setup) {
  if (settings.passes == Settings{}.passes) settings.passes = default_passes(setup);
  if (setup.momentum) settings.fit.assumed_momentum = static_cast<float>(*setup.momentum);
  const int most = most_stations_asked(setup);
  for (Pass& pass : settings.passes) {
    pass.min_stations = std::min(pass.min_stations, most);
    pass.min_chain = std::min(pass.min_chain, most);
    if (pass.mass == 0) pass.mass = settings.finder.mass;
  }
  if (points_at_target(setup)) return settings;
  // Densities count as if the first station reached this slope.
  constexpr double kUsualSlope = 0.5;
  const auto [x, y] = outline_of(setup, 0);
  const double usual_width = 2 * kUsualSlope * (setup.z_of(0) - focus_of(setup)[2]);
  const auto share_x = static_cast<float>((x[1] - x[0]) / usual_width);
  const auto share_y = static_cast<float>((y[1] - y[0]) / usual_width);
  // Without a target there is no pointing to reject chance, and an empty box must tell of a low density.
  constexpr float kWiderInU = 3, kWiderInV = 10;
  settings.finder.density_u *= kWiderInU * share_x;
  settings.finder.density_v *= kWiderInV * share_y;
  settings.finder.assumed_density /= share_x * share_y;
  return settings;
}

}  // namespace fles
