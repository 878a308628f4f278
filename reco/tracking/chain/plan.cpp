#include "reco/tracking/chain/plan.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "reco/data/bounds.hpp"
#include "reco/reconstructor.hpp"
#include "reco/tracking/ca/competition.hpp"
#include "reco/tracking/ckf/limits.hpp"

namespace fles {
namespace {

struct SettingError : std::invalid_argument {
  SettingError(const std::string& name, const std::string& cause)
      : invalid_argument("setting " + name + ": " + cause) {}
};

constexpr auto& require_between = require_within<SettingError>;

/// A track cannot be asked to cross more stations than there are, nor all of them unless they are just three.
int most_stations_asked(const Setup& setup) {
  const auto live = static_cast<int>(std::ranges::count(setup.stations, false, &Station::masked));
  return std::max(live - 1, static_cast<int>(kMinStations));
}

}  // namespace

void validate(const Settings& settings) {
  constexpr double kSmall = 1e-4;
  constexpr double kLarge = 1e6;
  const FinderCuts& cuts = settings.finder;
  require_between("finder.bidding_rounds", cuts.bidding_rounds, 1, kMaxBiddingRounds);
  const int most_passes = kMaxBiddingRounds / cuts.bidding_rounds;
  require_between("passes (their number)", static_cast<double>(settings.passes.size()), 1, most_passes);
  for (const Pass& pass : settings.passes) {
    require_between("passes.min_momentum", pass.min_momentum, 1 / kMaxQp, kLarge);
    require_between("passes.pointing_angle", pass.pointing_angle, 0, kMaxSlope);
    require_between("passes.min_chain", pass.min_chain, kMinStations, kMaxStations);
    require_between("passes.min_stations", pass.min_stations, kMinStations, kMaxStations);
    require_between("passes.min_score", pass.min_score, -kLarge, kLarge);
    require_between("passes.mass", pass.mass, 0, 10);
    require_between("passes.min_dedx", pass.min_dedx, 0, kLarge);
  }

  using Named = std::pair<const char*, double>;
  for (const auto& [name, value] :
       {Named{"finder.doublet_sigmas", cuts.doublet_sigmas}, Named{"finder.time_sigmas", cuts.time_sigmas},
        Named{"finder.max_random_partners", cuts.max_random_partners}, Named{"finder.join_sigmas", cuts.join_sigmas},
        Named{"finder.triplet_chi2", cuts.triplet_chi2}, Named{"finder.neighbour_chi2", cuts.neighbour_chi2},
        Named{"finder.chain_reward", cuts.chain_reward}, Named{"finder.outlier_chi2", cuts.outlier_chi2},
        Named{"finder.density_u", cuts.density_u}, Named{"finder.density_v", cuts.density_v},
        Named{"finder.assumed_density", cuts.assumed_density}, Named{"finder.merge_chi2", cuts.merge_chi2},
        Named{"fit.assumed_momentum", settings.fit.assumed_momentum}}) {
    require_between(name, value, kSmall, kLarge);
  }
  for (const auto& [name, value] :
       {Named{"finder.gather_chi2", cuts.gather_chi2}, Named{"finder.overlap_chi2", cuts.overlap_chi2},
        Named{"finder.hit_reward", cuts.hit_reward}, Named{"finder.hole_penalty", cuts.hole_penalty},
        Named{"finder.shared_penalty", cuts.shared_penalty}, Named{"finder.deposit_reward", cuts.deposit_reward}}) {
    require_between(name, value, 0, kLarge);
  }
  require_between("finder.mass", cuts.mass, 0, 10);
  require_between("fit.mass", settings.fit.mass, 0, 10);
  require_between("finder.max_holes", cuts.max_holes, 0, kMaxStations);
  // The room for tracks relies on each one using up four clusters or more.
  require_between("finder.max_shared", cuts.max_shared, 0, 1.0 / 3);

  require_between("finder.least_chain_value", cuts.least_chain_value, -kLarge, kLarge);
  require_between("finder.most_gain", cuts.most_gain, 0, kLarge);

  const CkfCuts& ckf = settings.ckf;
  for (const CkfLimit& limit : kCkfLimits) {
    require_between("ckf." + std::string(limit.name), limit.in(ckf), limit.low, limit.high);
  }
  require_between("ckf.seed_widening", ckf.seed_widening, 1, 100);
  require_between("ckf.first_room", ckf.first_room, 0, 100);

  // The upper bounds keep indices within 32 bits, and tracks within kTrackIdsPerWindow.
  const Budget& budget = settings.budget;
  require_between("budget.hits", budget.hits, 1, 1 << 23);
  require_between("budget.hits_per_cell", budget.hits_per_cell, 1, 1 << 20);
  require_between("budget.hits_per_search", budget.hits_per_search, 1, 1 << 20);
  require_between("budget.partners", budget.partners, 1, 1 << 20);
  require_between("budget.combinations", budget.combinations, 1, 1 << 25);
  require_between("window_ns", static_cast<double>(settings.window_ns), 0, 1 << 20);
}

void validate(const SeedOptions& options) {
  require_between("min_stations of the seeds", options.min_stations, kMinStations, kMaxStations);
}

WindowGrid window_grid(const Setup& setup, const Settings& settings) {
  validate(setup);
  validate(settings);
  return choose_windows(setup, settings);
}

Plan::Plan(const Setup& detector, const Settings& cuts)
    : setup(detector), settings(cuts), grid(window_grid(detector, cuts)), model(detector) {
  const int most = most_stations_asked(setup);
  for (Pass& pass : settings.passes) {
    pass.min_stations = std::min(pass.min_stations, most);
    pass.min_chain = std::min(pass.min_chain, most);
    if (pass.mass == 0) pass.mass = settings.finder.mass;
  }
}

Pass Plan::pass_for(const SeedOptions& options) const {
  // The user vouches for the seeds, so no score is asked of their tracks.
  return {.min_stations = std::min(options.min_stations, most_stations_asked(setup)),
          .measure_density = true,
          .min_score = std::numeric_limits<float>::lowest()};
}

}  // namespace fles
