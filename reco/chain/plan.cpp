#include "reco/chain/plan.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "reco/ca/competition.hpp"
#include "reco/reconstructor.hpp"

namespace fles {
namespace {

void require_between(const char* name, double value, double low, double high) {
  if (value >= low && value <= high) return;
  std::ostringstream message;
  message << "setting " << name << ": " << value << " is not between " << low << " and " << high;
  throw std::invalid_argument(message.str());
}

}  // namespace

void validate(const Settings& settings) {
  constexpr double kLarge = 1e4;
  const FinderCuts& cuts = settings.finder;
  require_between("finder.bidding_rounds", cuts.bidding_rounds, 1, kMaxBiddingRounds);
  require_between("passes (their number)", static_cast<double>(settings.passes.size()), 1,
                  kMaxBiddingRounds / cuts.bidding_rounds);
  for (const Pass& pass : settings.passes) {
    require_between("passes.min_momentum", pass.min_momentum, 1 / kMaxQp, kLarge);
  }
}

WindowGrid window_grid(const Setup& setup, const Settings& settings) {
  validate(setup);
  validate(settings);
  return choose_windows(setup, settings);
}

Plan::Plan(const Setup& detector, const Settings& cuts)
    : setup(detector), settings(cuts), grid(window_grid(detector, cuts)), model(detector) {
  // A track cannot be asked to cross more stations than there are, nor all of them unless they are just three.
  const auto live = static_cast<int>(std::ranges::count(setup.stations, false, &Station::masked));
  for (Pass& pass : settings.passes) pass.min_hits = std::min(pass.min_hits, std::max(live - 1, static_cast<int>(kMinStations)));
}

}  // namespace fles
