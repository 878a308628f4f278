#include "reco/pid/tof/flight_times.hpp"

#include <algorithm>
#include <cmath>

#include "reco/data/stable.hpp"
#include "reco/data/units.hpp"
#include "reco/math/lanes.hpp"

namespace fles {
namespace {

/// Scattering bends the path, and matter takes momentum on the way; relative errors.
constexpr double kLengthError = 1e-3;
constexpr double kMomentumError = 0.01;

/// The tracker's event time leans on an assumed share of protons; ns.
constexpr double kEventTimeError = 0.1;

/// The rough shares among a collision's tracks. They only weigh the votes on its start.
struct Abundance {
  Species species;
  double positive, negative;
};
constexpr std::array kCommon{Abundance{kPion, 0.6, 0.94}, Abundance{kKaon, 0.07, 0.05}, Abundance{kProton, 0.33, 0.01}};

constexpr double mass_of(Species species) { return std::ranges::find(kStable, species, &Stable::species)->mass; }

}  // namespace

FlightTimes::Estimate FlightTimes::Arrival::departure(double mass) const {
  const double inverse_beta = std::sqrt(1 + square(mass * inverse_p));
  const double per_inverse_p = light_time * mass * mass * inverse_p / inverse_beta;
  return {t - light_time * inverse_beta, t_variance + square(per_inverse_p) * inverse_p_variance};
}

void FlightTimes::Arrival::vote_near(const Estimate& start) {
  constexpr double kWrongHitDensity = 0.01;  // 1/ns
  constexpr double kPeak = 0.385;            // Of Student's density with 7 degrees of freedom.
  double total = kWrongHitDensity;
  vote = {};
  for (const Abundance& common : kCommon) {
    const Estimate left = departure(mass_of(common.species));
    const double variance = left.variance + start.variance;
    const double tail = 1 / (1 + square(left.t - start.t) / (7 * variance));
    const double density =
        (positive ? common.positive : common.negative) * kPeak * square(square(tail)) / std::sqrt(variance);
    total += density;
    vote.weight += density / left.variance;
    vote.moment += density / left.variance * left.t;
  }
  vote = {vote.weight / total, vote.moment / total};
}

void FlightTimes::measure(std::span<const Track> tracks, std::span<const int> event_of_track,
                          std::span<const Event> events, std::span<Identity> identities) {
  arrivals_.clear();
  for (int track = 0; track < std::ssize(tracks); ++track) {
    Identity& identity = identities[track];
    identity.beta = identity.sigma_beta = identity.mass2 = identity.sigma_mass2 = 0;
    identity.species = kUnidentified;
    const int event = event_of_track[track];
    if (event == kNone || identity.tof_hits == 0 || !(identity.length > 0)) continue;
    const TrackState& state = tracks[track].first;
    const double light_time = static_cast<double>(identity.length) / kLightSpeed;
    const double inverse_p = tracks[track].momentum_measured != 0 ? std::abs(state.qp) : 0;
    arrivals_.push_back({.track = track,
                         .event = event,
                         .t = static_cast<double>(identity.tof_ns - events[event].time_ns) + identity.tof_fraction -
                              events[event].time_fraction,
                         .t_variance = square<double>(identity.sigma_tof) + square(kLengthError * light_time),
                         .light_time = light_time,
                         .inverse_p = inverse_p,
                         .inverse_p_variance = state.covariance(kQp, kQp) + square(kMomentumError * inverse_p),
                         .positive = state.qp > 0});
  }
  std::ranges::sort(arrivals_, {}, [](const Arrival& arrival) { return std::pair(arrival.event, arrival.track); });
  for (auto begin = arrivals_.begin(), end = begin; begin != arrivals_.end(); begin = end) {
    end = std::ranges::upper_bound(begin, arrivals_.end(), begin->event, {}, &Arrival::event);
    measure_event(events[begin->event], {begin, end}, identities);
  }
}

void FlightTimes::measure_event(const Event& event, std::span<Arrival> arrivals, std::span<Identity> identities) const {
  constexpr int kRounds = 5;
  constexpr double kNarrowing = 0.25;  // Of the variance in a round. Faster, it could lock on to a wrong peak.
  const Estimate prior{0, square<double>(event.sigma_t) + square(kEventTimeError)};
  Estimate start = prior;
  Sum all;
  for (int round = 0; round < kRounds; ++round) {
    all = {1 / prior.variance, 0};
    for (Arrival& arrival : arrivals) {
      if (arrival.inverse_p > 0) arrival.vote_near(start);
      all = {all.weight + arrival.vote.weight, all.moment + arrival.vote.moment};
    }
    start = {all.mean().t, std::max(all.mean().variance, kNarrowing * start.variance)};
  }
  // A track's own vote would draw its mass towards the species that it voted for.
  for (const Arrival& arrival : arrivals) {
    const Sum others{all.weight - arrival.vote.weight, all.moment - arrival.vote.moment};
    identify(arrival, others.mean(), identities[arrival.track]);
  }
}

void FlightTimes::identify(const Arrival& arrival, const Estimate& start, Identity& identity) const {
  const double inverse_beta = (arrival.t - start.t) / arrival.light_time;
  if (!(inverse_beta > 0)) return;
  const double inverse_beta_error = std::sqrt(arrival.t_variance + start.variance) / arrival.light_time;
  identity.beta = static_cast<float>(1 / inverse_beta);
  identity.sigma_beta = static_cast<float>(inverse_beta_error / square(inverse_beta));
  if (arrival.inverse_p == 0) return;

  const double p2 = 1 / square(arrival.inverse_p);
  const double mass2 = p2 * (square(inverse_beta) - 1);
  identity.mass2 = static_cast<float>(mass2);
  identity.sigma_mass2 = static_cast<float>(
      2 * std::sqrt(square(p2 * inverse_beta * inverse_beta_error) + square(mass2) * p2 * arrival.inverse_p_variance));

  std::uint32_t fitting = 0;
  for (const auto& [name, species, mass, units] : kStable) {
    const Estimate left = arrival.departure(mass / units);
    if (square(left.t - start.t) <= square(sigmas_) * (left.variance + start.variance)) fitting |= species;
  }
  if (fitting != 0) identity.species = fitting;
}

}  // namespace fles
