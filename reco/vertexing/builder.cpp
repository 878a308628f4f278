#include "reco/vertexing/builder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "reco/data/time_after.hpp"

namespace fles {
namespace {

BeamSpot beam_spot(const Target& target, const EventSettings& settings) {
  constexpr double kFinest = 1e-4;  // cm
  // Without a constraint the search still has to start somewhere. This is wide enough not to pull any vertex.
  constexpr double kLoose = 2;
  const double across = std::max(target.beam_sigma, kFinest);
  const double along = std::max(target.thickness / std::sqrt(12.0), kFinest);
  return {converted<float>(Vec2<double>{target.position[0], target.position[1]}),
          static_cast<float>(square(settings.beam_spot_constraint ? across : 10 * across + kLoose)),
          static_cast<float>(square(settings.target_constraint ? along : 10 * along + kLoose))};
}

/// A wild track would make the sums of its whole burst infinite. It gets no event.
bool is_tame(const Crossing<float>& crossing, double t, float t_error) {
  constexpr float kHuge = 1e5F;  // cm
  constexpr float kTiny = 1e-28F;
  constexpr double kLongest = 1e18;  // ns
  const Mat2<float>& with = crossing.slope_with_position;
  const float size = abs(crossing.position.x) + abs(crossing.position.y) + abs(with.xx) + abs(with.xy) + abs(with.yx) +
                     abs(with.yy) + sqrt(crossing.covariance.xx + crossing.covariance.yy);
  return size < kHuge && determinant(crossing.covariance) > kTiny && std::abs(t) < kLongest && t_error > 1 / kHuge &&
         t_error < kLongest;
}

}  // namespace

EventBuilder::EventBuilder(CpuCode run, const Setup& setup, const WindowGrid& grid, const EventSettings& settings)
    : grid_(grid),
      settings_(settings),
      spot_(beam_spot(setup.target, settings)),
      target_z_(static_cast<float>(setup.target.position[2])),
      best_clock_(std::numeric_limits<float>::max()),
      delays_(HitDelays::of_all(setup)),
      overlap_(run, settings, spot_) {
  for (const Station& station : setup.stations) {
    if (!station.masked) best_clock_ = std::min(best_clock_, static_cast<float>(station.largest_dt()));
  }
}

void EventBuilder::build(const TracedTracks& window, Column<Event>& events, std::span<std::int32_t> event_of_track) {
  // Tracks whose times agree within this, directly or through others, make a burst, and are fitted together.
  constexpr double kBurstSigmas = 3;
  // A track with a poor time, as from pixels alone, would join all bursts. It gets its event afterwards.
  constexpr float kVagueClocks = 2;
  zero_ns_ = window.tracks.front().first.time_ns;
  starts_.clear();
  sharp_.clear();
  for (std::size_t i = 0; i < window.tracks.size(); ++i) {
    const Start start = start_of(window, static_cast<int>(i));
    if (!is_tame(window.crossings[i], start.t, start.error)) continue;
    starts_.push_back(start);
    if (start.error < kVagueClocks * best_clock_) sharp_.push_back(start);
  }
  const auto earliest = [](const Start& start) { return start.t - kBurstSigmas * start.error; };
  std::ranges::sort(sharp_, {}, [&](const Start& start) { return std::pair(earliest(start), start.track); });

  found_.clear();
  std::ranges::fill(event_of_track, kNoEvent);
  for (auto begin = sharp_.begin(), end = begin; begin != sharp_.end(); begin = end) {
    for (double latest = begin->t; end != sharp_.end() && earliest(*end) <= latest; ++end) {
      latest = std::max(latest, end->t + kBurstSigmas * end->error);
    }
    fit_burst(window, {begin, end}, event_of_track);
  }
  for (const Start& start : starts_) {
    if (event_of_track[start.track] == kNoEvent) event_of_track[start.track] = best_for(window, start);
  }

  std::ranges::sort(found_, {}, [](const Found& found) { return std::pair(found.t, found.number); });
  index_of_found_.resize(found_.size());
  const std::size_t first = events.size();
  for (const Found& found : found_) {
    index_of_found_[found.number] = static_cast<std::int32_t>(events.size() - first);
    events.push_back(event_of(found, window.tracks.front().window));
    events.back().index = index_of_found_[found.number];
  }
  for (std::int32_t& event : event_of_track) {
    if (event == kNoEvent) continue;
    event = index_of_found_[event];
    ++events[first + event].tracks;
  }
}

EventBuilder::Start EventBuilder::start_of(const TracedTracks& window, int track) const {
  constexpr float kProtonMass = 0.93827F;
  constexpr float kHeavyAmongPositive = 0.3F;
  constexpr float kHeavyAmongNegative = 0.03F;
  const Track& fit = window.tracks[track];
  const TrackParameters<float>& flight = window.flights[track];
  const auto pace = [&](float mass2) { return sqrt(1 + mass2 * square(flight.inverse_p)) / kLightSpeed; };
  const float to_first = window.crossings[track].path;
  // The fit took it for a light particle. A proton would have left earlier, to be at the hits at the same time.
  const float to_middle = to_first + 0.5F * (fit.last.z - fit.first.z) * path_factor(flight.slope);
  const float lead = to_middle * (pace(square(kProtonMass)) - pace(flight.mass2));
  const float heavy = flight.charge > 0 ? kHeavyAmongPositive : kHeavyAmongNegative;
  const auto whole = static_cast<double>(fit.first.time_ns - zero_ns_);
  return {whole + (fit.first.time_fraction - to_first * pace(flight.mass2) - heavy * lead),
          sqrt(fit.first.covariance(kT, kT) + heavy * (1 - heavy) * lead * lead), track};
}

Departure<float> EventBuilder::departure_of(const TracedTracks& window, const Start& start, double zero) const {
  // Within a track's time error, in units of one collision's tracks.
  constexpr float kStrayTracks = 0.2F;
  const Crossing<float>& c = window.crossings[start.track];
  const Sym2<float> around_beam = c.covariance + Sym2<float>{spot_.xy_variance, 0, spot_.xy_variance};
  const Vec2<float> miss = c.position - spot_.position;
  const float stray =
      kStrayTracks * secondary_density(dot(miss, inverse(around_beam) * miss)) / sqrt(determinant(around_beam));
  return {c.position,
          c.slope,
          c.covariance,
          c.slope_with_position,
          static_cast<float>(start.t - zero),
          1 / square(start.error),
          larger(stray, 1e-20F)};
}

void EventBuilder::fit_burst(const TracedTracks& window, std::span<const Start> burst,
                             std::span<std::int32_t> found_of_track) {
  if (std::ssize(burst) < settings_.min_primaries) return;
  const double zero = burst.front().t;
  departures_.clear();
  for (const Start& start : burst) departures_.push_back(departure_of(window, start, zero));
  const bool complete = overlap_.fit(departures_);

  const auto first = static_cast<int>(found_.size());
  for (const FittedCollision& fitted : overlap_.collisions()) {
    found_.push_back({fitted, zero + fitted.collision.t, !complete, static_cast<int>(found_.size()), 0});
  }
  for (int i = 0; i < std::ssize(burst); ++i) {
    if (overlap_.collision_of(i) == kNone) continue;
    found_of_track[burst[i].track] = first + overlap_.collision_of(i);
    found_[first + overlap_.collision_of(i)].primaries += overlap_.is_primary(i) ? 1 : 0;
  }
}

int EventBuilder::best_for(const TracedTracks& window, const Start& start) const {
  int best = kNoEvent;
  float most = 0;
  for (const Found& found : found_) {
    if (std::abs(found.t - start.t) > settings_.time_sigmas * start.error) continue;
    const Collision& collision = found.fitted.collision;
    const float density = Match<float>(departure_of(window, start, found.t - collision.t), collision).as_any;
    if (density > most) best = found.number;
    most = std::max(most, density);
  }
  return best;
}

Event EventBuilder::event_of(const Found& found, std::int64_t window) const {
  const FittedCollision& fitted = found.fitted;
  const TimeRange known = grid_.with_halo(grid_.core(window));
  const auto within_known = [&](double t) {
    return std::clamp(time_after(zero_ns_, t).ns, known.begin_ns, known.end_ns);
  };
  const Time time = time_after(zero_ns_, found.t);
  const int constraints = (settings_.beam_spot_constraint ? 2 : 0) + (settings_.target_constraint ? 1 : 0);
  return {.window = window,
          .index = 0,
          .flagged = found.flagged ? 1U : 0U,
          .triggers = 0,
          .hit_times = {within_known(found.t - delays_.error),
                        within_known(found.t + (delays_.error + delays_.flight) + 1)},
          .time_ns = time.ns,
          .time_fraction = time.fraction,
          .sigma_t = sqrt(fitted.t_variance),
          .x = fitted.collision.position.x,
          .y = fitted.collision.position.y,
          .z = target_z_ + fitted.collision.dz,
          .covariances = fitted.covariance.cells,
          .chi2 = fitted.chi2,
          .ndf = 2 * fitted.primaries - static_cast<float>(3 - constraints),
          .tracks = 0,
          .primaries = found.primaries,
          .decays = 0};
}

}  // namespace fles
