#include "reco/tracking/chain/plan.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "reco/data/bounds.hpp"
#include "reco/data/units.hpp"
#include "reco/detector/layout.hpp"
#include "reco/detector/mapping.hpp"
#include "reco/reconstructor.hpp"
#include "reco/tracking/ca/competition.hpp"
#include "reco/tracking/chain/defaults.hpp"
#include "reco/tracking/chain/keys.hpp"
#include "reco/tracking/ckf/limits.hpp"

namespace fles {
namespace {

struct SettingError : std::invalid_argument {
  SettingError(const std::string& name, const std::string& cause)
      : invalid_argument("setting " + name + ": " + cause) {}
};

constexpr auto& require_between = require_within<SettingError>;

/// Checks the keys of one table.
auto checker_of(const char* table) {
  return [table](const char* name, auto value, double low, double high, const char* /*meaning*/) {
    require_between(std::string(table) + "." + name, value, low, high);
  };
}

}  // namespace

void validate(const Settings& settings) {
  for_each_settings_table(settings, [](const char* name, const auto& for_each_key) { for_each_key(checker_of(name)); });
  const int most_passes = kMaxBiddingRounds / settings.finder.bidding_rounds;
  require_between("passes (their number)", static_cast<double>(settings.passes.size()), 1, most_passes);
  for (const Pass& pass : settings.passes) for_each_pass_key(pass, checker_of("passes"));
  require_between("fit.assumed_momentum", settings.fit.assumed_momentum, kSmallestCut, kLargestCut);

  const CkfCuts& ckf = settings.ckf;
  for (const CkfLimit& limit : kCkfLimits) {
    require_between("ckf." + std::string(limit.name), limit.in(ckf), limit.low, limit.high);
  }
  require_between("ckf.seed_widening", ckf.seed_widening, 1, 100);
  require_between("ckf.first_room", ckf.first_room, 0, 100);

  require_between("window_ns", static_cast<double>(settings.window_ns), 0, 1 << 20);
}

void validate(const SeedOptions& options) {
  require_between("min_stations of the seeds", options.min_stations, kMinStations, kMaxStations);
}

WindowGrid window_grid(const Setup& setup, const Settings& settings) {
  validate(setup);
  validate(settings);
  return choose_windows(with_whole_tracker(setup), settings);
}

Plan::Plan(const Setup& detector, const Settings& cuts)
    : grid(window_grid(detector, cuts)),
      setup(with_whole_tracker(detector)),
      settings(adapted(cuts, setup)),
      model(setup) {
  for (std::size_t s = 0; s < model.stations.size(); ++s) {
    const Readout& readout = setup.stations[s].readout;
    // As in a cluster's charge, a count stands for the middle of its range.
    const double electrons = readout.threshold + (kMaxAdc - 0.5) * readout.electrons_per_count;
    full_strips[s] = model.stations[s].dedx_of(static_cast<float>(electrons * kKevPerElectron));
  }
}

Pass Plan::pass_for(const SeedOptions& options) const {
  // The user vouches for the seeds, so no score is asked of their tracks.
  return {.min_stations = std::min(options.min_stations, most_stations_asked(setup)),
          .measure_density = true,
          .min_score = std::numeric_limits<float>::lowest()};
}

}  // namespace fles
