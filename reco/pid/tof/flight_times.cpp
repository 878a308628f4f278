#include "reco/pid/tof/flight_times.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "reco/data/units.hpp"
#include "reco/math/lanes.hpp"
#include "reco/tracking/kalman/material.hpp"
#include "reco/tracking/kalman/motion.hpp"

namespace fles {
namespace {

/// Scattering bends the path, and matter takes momentum on the way; relative errors.
constexpr double kLengthError = 1e-3;
constexpr double kMomentumError = 0.01;

/// The tracker's event time leans on guessed masses; ns.
constexpr double kEventTimeError = 0.3;

/// In the order of kStable, among negative and among positive tracks: so many are added to those that a collision
/// shows. They matter only in small ones. Leptons vote as pions.
constexpr std::array<std::array<double, kStable.size()>, 2> kPriorCounts{
    {{0, 0, 9.4, 0.5, 0.1, 0, 0, 0, 0}, {0, 0, 4.5, 0.5, 3.8, 0.7, 0.2, 0.2, 0.1}}};

}  // namespace

float material_of_flight(const Setup& setup) {
  const auto& layers = setup.downstream.layers;
  const auto tof = std::ranges::find(layers, Detector::kTof, &DownstreamLayer::detector);
  if (tof == layers.end()) return 0;
  const auto share_behind = [&](double z) { return std::max(tof->z - z, 0.0) / (tof->z - setup.target.position[2]); };
  // Behind the tracker is air. So much silicon takes as much energy as a cm of it.
  constexpr double kAir = 6e-5;
  const double end = setup.stations.back().z;
  double sum = kAir * (tof->z - end) * share_behind(end) / 2;
  for (const Station& station : setup.stations) sum += station.radiation_lengths * (share_behind(station.z) - 0.5);
  for (const DownstreamLayer& layer : layers) sum += layer.radiation_lengths * share_behind(layer.z);
  return static_cast<float>(sum);
}

double FlightTimes::Arrival::mean_inverse_p(double mass, float charge) const {
  constexpr double kLeastRange = 1e-3;
  const double loss = momentum_loss(static_cast<float>(inverse_p), static_cast<float>(mass)) * charge * material;
  // Where the loss matters, the range grows with about the fourth power of the momentum.
  return inverse_p / std::sqrt(std::sqrt(std::max(1 - 4 * loss, kLeastRange)));
}

FlightTimes::Estimate FlightTimes::Arrival::departure(const Stable& kind) const {
  constexpr double kLossError = 0.4;
  constexpr double kStopping = 1.3;  // It would have lost so much that it could not have got there.
  const double mass = kind.mass / kind.units;
  const double mean = mean_inverse_p(mass, kind.units);
  if (mean > kStopping * inverse_p) return {-HUGE_VAL, t_variance};
  const double inverse_beta = std::sqrt(1 + square(mass * mean));
  const double per_inverse_p = light_time * mass * mass * mean / inverse_beta;
  return {t - light_time * inverse_beta,
          t_variance + square(per_inverse_p) * (inverse_p_variance + square(kLossError * (mean - inverse_p)))};
}

void FlightTimes::Arrival::vote_near(const Estimate& start, const BySpecies<double>& shares,
                                     BySpecies<double>& counts) {
  constexpr double kWrongHitDensity = 0.01;  // 1/ns
  constexpr double kPeak = 0.385;            // Of Student's density with 7 degrees of freedom.
  constexpr double kFarChi2 = 100;
  double total = kWrongHitDensity;
  BySpecies<double> densities{};
  vote = {};
  for (std::size_t i = 0; i < kStable.size(); ++i) {
    const Estimate& left = departures[i];
    const double variance = left.variance + start.variance;
    const double miss2 = square(left.t - start.t);
    if (shares[i] == 0 || (allowed & kStable[i].species) == 0 || miss2 > kFarChi2 * variance) continue;
    densities[i] = shares[i] * kPeak * square(square(1 / (1 + miss2 / (7 * variance)))) / std::sqrt(variance);
    total += densities[i];
    vote.weight += densities[i] / left.variance;
    vote.moment += densities[i] / left.variance * left.t;
  }
  const double scale = 1 / total;
  vote = {vote.weight * scale, vote.moment * scale};
  for (std::size_t i = 0; i < kStable.size(); ++i) counts[i] += densities[i] * scale;
}

void FlightTimes::measure(std::span<const Track> tracks, std::span<const int> event_of_track,
                          std::span<const Event> events, std::span<Identity> identities) {
  arrivals_.clear();
  for (int track = 0; track < std::ssize(tracks); ++track) {
    Identity& identity = identities[track];
    identity.beta = identity.sigma_beta = identity.mass2 = identity.sigma_mass2 = 0;
    identity.species = tracks[track].species == 0 ? std::uint32_t{kUnidentified} : tracks[track].species;
    const int event = event_of_track[track];
    if (event == kNone || identity.tof_hits == 0 || !(identity.length > 0)) continue;
    const TrackState& state = tracks[track].first;
    const double light_time = static_cast<double>(identity.length) / kLightSpeed;
    const double inverse_p = tracks[track].momentum_measured != 0 ? std::abs(state.qp + tracks[track].last.qp) / 2 : 0;
    Arrival& arrival = arrivals_.emplace_back(
        Arrival{.track = track,
                .event = event,
                .t = static_cast<double>(identity.tof_ns - events[event].time_ns) + identity.tof_fraction -
                     events[event].time_fraction,
                .t_variance = square<double>(identity.sigma_tof) + square(kLengthError * light_time),
                .light_time = light_time,
                .inverse_p = inverse_p,
                .inverse_p_variance = state.covariance(kQp, kQp) + square(kMomentumError * inverse_p),
                .material = material_ * path_factor(limited(Vec2<float>{state.tx, state.ty})),
                .units = static_cast<float>(std::max(std::abs(tracks[track].charge), 1)),
                .positive = state.qp > 0,
                .allowed = identity.species});
    std::ranges::transform(kStable, arrival.departures.begin(),
                           [&](const Stable& kind) { return arrival.departure(kind); });
  }
  std::ranges::sort(arrivals_, {}, [](const Arrival& arrival) { return std::pair(arrival.event, arrival.track); });
  for (auto begin = arrivals_.begin(), end = begin; begin != arrivals_.end(); begin = end) {
    end = std::ranges::upper_bound(begin, arrivals_.end(), begin->event, {}, &Arrival::event);
    measure_event(events[begin->event], {begin, end}, identities);
  }
}

void FlightTimes::measure_event(const Event& event, std::span<Arrival> arrivals, std::span<Identity> identities) const {
  constexpr int kRounds = 6;
  constexpr double kNarrowing = 0.25;  // Of the variance in a round. Faster, it could lock on to a wrong peak.
  const Estimate prior{0, square<double>(event.sigma_t) + square(kEventTimeError)};
  Estimate start = prior;
  Sum all;
  auto counts = kPriorCounts;
  for (int round = 0; round < kRounds; ++round) {
    auto shares = std::exchange(counts, kPriorCounts);
    for (BySpecies<double>& of_sign : shares) {
      const double total = std::accumulate(of_sign.begin(), of_sign.end(), 0.0);
      for (double& share : of_sign) share /= total;
    }
    all = {1 / prior.variance, 0};
    for (Arrival& arrival : arrivals) {
      const std::size_t sign = arrival.positive ? 1 : 0;
      if (arrival.inverse_p > 0) arrival.vote_near(start, shares[sign], counts[sign]);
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

  const double rough_mass = std::sqrt(std::max(square(inverse_beta) - 1, 0.0)) / arrival.inverse_p;
  const double p2 = 1 / square(arrival.mean_inverse_p(rough_mass, arrival.units));
  const double mass2 = p2 * (square(inverse_beta) - 1);
  identity.mass2 = static_cast<float>(mass2);
  identity.sigma_mass2 = static_cast<float>(
      2 * std::sqrt(square(p2 * inverse_beta * inverse_beta_error) + square(mass2) * p2 * arrival.inverse_p_variance));

  std::uint32_t fitting = 0;
  for (std::size_t i = 0; i < kStable.size(); ++i) {
    const Estimate& left = arrival.departures[i];
    if (square(left.t - start.t) <= square(sigmas_) * (left.variance + start.variance)) fitting |= kStable[i].species;
  }
  if ((fitting & arrival.allowed) != 0) identity.species = fitting & arrival.allowed;
}

}  // namespace fles
