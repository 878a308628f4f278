#include "sim/hit_simulation.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

namespace fles::sim {

HitSimulation::HitSimulation(const Setup& setup, const SimulationOptions& options,
                             const std::optional<ParticleGun>& gun)
    : simulation_(setup, options, gun), linker_(simulation_.setup(), options.threads) {}

std::optional<HitSimulation::Piece> HitSimulation::advance(bool with_truth) {
  Piece piece;
  Digis digis;
  if (simulation_.read(digis, with_truth ? &piece.truth : nullptr, layers_) == State::kEnded) return std::nullopt;
  piece.passages = std::exchange(layers_.passages, {});
  std::vector<FedDigi> fed;
  append_fed(digis, digis_, piece.truth.links, fed);
  digis_ += piece.digis = digis.size();
  piece.noise_digis = std::ranges::count_if(fed, [](const FedDigi& digi) { return digi.particles.empty(); });

  const std::int64_t read_until_ns = simulation_.complete_until_ns();
  std::ranges::move(linker_.add(std::move(fed), read_until_ns), std::back_inserter(tracker_hits_));
  complete_ns_ = read_until_ns == kMaxTimeNs ? kMaxTimeNs : read_until_ns - linker_.halo_ns();
  move_hits_before(complete_ns_, tracker_hits_, piece.hits);
  const auto of_tracker = std::ssize(piece.hits);
  move_hits_before(complete_ns_, layers_.hits, piece.hits);
  std::inplace_merge(piece.hits.begin(), piece.hits.begin() + of_tracker, piece.hits.end(),
                     [](const FedHit& a, const FedHit& b) { return a.hit.time.ns < b.hit.time.ns; });
  for (FedHit& one : piece.hits) one.hit.id = hits_++;
  return piece;
}

HitSimulation::State HitSimulation::read(Hits& hits) {
  const std::optional<Piece> piece = advance(false);
  if (!piece) return State::kEnded;
  for (const FedHit& fed : piece->hits) hits.push_back(fed.hit);
  return State::kMore;
}

io::Losses HitSimulation::losses() const {
  if (hits_dropped() == 0) return {};
  return {{"simulated_hits_dropped", hits_dropped()}};
}

HitSet simulate_hits(const Setup& setup, const SimulationOptions& options, const std::optional<ParticleGun>& gun) {
  if (!options.events && options.collisions.is_built_in()) throw std::invalid_argument("the run needs an end");
  const auto append = [](auto& all, const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
  HitSimulation simulation(setup, options, gun);
  HitSet set;
  while (std::optional<HitSimulation::Piece> piece = simulation.read_with_truth()) {
    for (FedHit& fed : piece->hits) {
      set.hits.push_back(fed.hit);
      set.particles_of_hit.push_back(std::move(fed.particles));
    }
    append(set.truth.events, piece->truth.events);
    append(set.truth.particles, piece->truth.particles);
    append(set.truth.crossings, piece->truth.crossings);
    append(set.passages, piece->passages);
  }
  return set;
}

}  // namespace fles::sim
