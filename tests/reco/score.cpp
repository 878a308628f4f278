#include "tests/reco/score.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace fles::test {
namespace {

std::optional<std::size_t> particle_of(const Truth& truth, std::span<const std::uint64_t> hits) {
  std::map<std::size_t, std::size_t> votes;
  for (const std::uint64_t hit : hits) {
    for (auto [entry, end] = truth.particles_of_hit.equal_range(hit); entry != end; ++entry) {
      if (10 * ++votes[entry->second] >= 7 * hits.size()) return entry->second;
    }
  }
  return std::nullopt;
}

double share(std::size_t part, std::size_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

}  // namespace

Truth truth_of(const sim::Gun& gun, std::size_t stations) {
  Truth truth;
  for (std::size_t particle = 0; particle < gun.tracks().size(); ++particle) {
    std::set<int> crossed;
    for (const std::uint64_t hit : gun.tracks()[particle].hit_ids) {
      truth.particles_of_hit.emplace(hit, particle);
      crossed.insert(gun.hits().station[hit]);
    }
    if (crossed.size() >= stations) truth.findable.insert(particle);
  }
  return truth;
}

Score::Score(const Truth& truth, const Tracks& tracks) {
  std::size_t matched = 0;
  for (const Track& track : tracks.tracks) {
    const auto particle = particle_of(truth, tracks.hits_of(track));
    if (!particle) continue;
    ++matched;
    Track& longest = found[*particle];
    if (track.hit_count > longest.hit_count) longest = track;
  }
  const auto is_found = [&](std::size_t particle) { return found.contains(particle); };
  efficiency = share(std::ranges::count_if(truth.findable, is_found), truth.findable.size());
  ghost_rate = share(tracks.tracks.size() - matched, tracks.tracks.size());
  clone_rate = share(matched - found.size(), tracks.tracks.size());
}

std::array<double, kParameters> residuals(const TrackState& state, const sim::Particle& truth) {
  return {
      state.x - truth.x,   state.y - truth.y,
      state.tx - truth.tx, state.ty - truth.ty,
      state.qp - truth.qp, static_cast<double>(state.time_ns - truth.time_ns) + state.time_fraction - truth.flight_ns};
}

void Pulls::add(const TrackState& state, const sim::Particle& truth) {
  const auto residual = residuals(state, truth);
  for (const Parameter p : kAllParameters) values_[p].push_back(residual[p] / std::sqrt(state.covariance(p, p)));
}

double Pulls::mean(Parameter parameter) const {
  const std::vector<double>& values = values_[parameter];
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double Pulls::deviation(Parameter parameter) const {
  const std::vector<double>& values = values_[parameter];
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  return std::sqrt(squares / static_cast<double>(values.size()) - std::pow(mean(parameter), 2));
}

double Pulls::quantile(Parameter parameter, double share) const {
  std::vector<double> values = values_[parameter];
  std::sort(values.begin(), values.end());
  return values.at(static_cast<std::size_t>(share * static_cast<double>(values.size())));
}

}  // namespace fles::test
