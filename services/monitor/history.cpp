#include "services/monitor/history.hpp"

#include <algorithm>

#include "services/monitor/view.hpp"

namespace fles::farm {
namespace {

constexpr double kSecondsBetweenSamples = 0.5;
constexpr double kSecondsKept = 600;
constexpr double kSecondsOfRates = 10;

}  // namespace

History::Totals History::totals_of(const proto::Status& status) {
  return {status.events_done(), status.events_selected(), status.tracks_done(), status.hits_done(),
          input_bytes(status)};
}

void History::add(const proto::Status& status) {
  if (is_standing_by(status)) return;
  const double seconds = status.run_seconds();
  if (status.run() != run_ || (!samples_.empty() && seconds < samples_.back().seconds)) *this = {};
  run_ = status.run();
  if (!samples_.empty()) {
    const double since = seconds - samples_.back().seconds;
    if (has_ended(status) ? since == 0 : since < kSecondsBetweenSamples) return;
  }

  const Totals reported = totals_of(status);
  Totals totals = samples_.empty() ? Totals{} : samples_.back().totals;
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += reported[i] - std::min(reported[i], reported_[i]);
  reported_ = reported;
  samples_.push_back({seconds, totals});
  while (samples_.front().seconds < seconds - kSecondsKept) samples_.pop_front();
}

std::array<double, History::kNames.size()> History::rates() const {
  std::array<double, kNames.size()> rates{};
  if (samples_.empty()) return rates;
  const Sample& last = samples_.back();
  Sample first{};
  if (samples_.size() > 1) {
    first = *std::ranges::lower_bound(samples_.begin(), samples_.end() - 2, last.seconds - kSecondsOfRates, {},
                                      &Sample::seconds);
  }
  if (last.seconds <= first.seconds) return rates;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    rates[i] = static_cast<double>(last.totals[i] - first.totals[i]) / (last.seconds - first.seconds);
  }
  return rates;
}

}  // namespace fles::farm
