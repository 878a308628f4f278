#include "tests/reco/selection/experiment.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "sim/kinds.hpp"
#include "tests/reco/score.hpp"

namespace fles::test {
namespace {

std::vector<std::size_t> numbers(std::size_t begin, std::size_t end) {
  std::vector<std::size_t> all(end - begin);
  std::iota(all.begin(), all.end(), begin);
  return all;
}

template <class T>
bool same_column(const Column<T>& a, const Column<T>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

}  // namespace

const sim::DecayTree& TrueCollision::decay() const {
  if (!life) throw std::logic_error("the collision has no decay");
  return *life;
}

TrueCollision& Experiment::collide(int primaries, std::int64_t time_ns) {
  const std::size_t first = gun.tracks().size();
  gun.collide(primaries, time_ns);
  return collisions.emplace_back(TrueCollision{gun.tracks().at(first).origin, numbers(first, gun.tracks().size())});
}

void Experiment::add_decay(const sim::Kind& kind, double most_z) {
  TrueCollision& collision = collisions.back();
  const sim::Particle& vertex = collision.vertex;
  const auto is_in_view = [&](const sim::Particle& particle) {
    const double slope = std::hypot(particle.tx, particle.ty);
    return particle.z < vertex.z + most_z && slope > 0.1 && slope < 0.38 && std::abs(particle.qp) < 3;
  };
  for (;;) {
    const double pz = random.uniform(2, 6) * std::max(kind.mass, 0.7);
    const double pt = random.uniform(0.12, 0.3) * pz;
    const double azimuth = random.uniform(0, 2 * std::numbers::pi);
    const sim::ParticleState start{
        {vertex.x, vertex.y, vertex.z}, {pt * std::cos(azimuth), pt * std::sin(azimuth), pz}, vertex.time_ns};
    collision.life = sim::simulate_decays(kind, start, setup.field, random);
    if (!collision.life) continue;
    const std::vector<sim::Particle> products = sim::final_particles(collision.decay());
    if (!std::ranges::all_of(products, is_in_view)) continue;
    collision.products = numbers(gun.tracks().size(), gun.tracks().size() + products.size());
    return gun.fire(products);
  }
}

Experiment& Experiment::run(int count, int primaries, const std::optional<sim::Kind>& kind, double most_z) {
  constexpr std::int64_t kSpacingNs = 300;
  for (int i = 0; i < count; ++i) {
    collide(primaries, collisions.empty() ? 0 : collisions.back().vertex.time_ns + kSpacingNs);
    if (kind) add_decay(*kind, most_z);
  }
  return *this;
}

Observation::Observation(const Experiment& experiment, const Menu& menu)
    : tracks(Reconstructor(experiment.setup, {}, {Backend::kSimd, 1}).run(experiment.gun.hits())),
      setup_(experiment.setup) {
  const Score score(truth_of(experiment.gun), tracks);
  for (const auto& [particle, track] : score.found) {
    const auto first = std::ranges::lower_bound(tracks.tracks, track.window, {}, &Track::window);
    row_of[particle] = static_cast<std::size_t>(first - tracks.tracks.begin()) + track.index;
  }
  select(menu);
}

const Events& Observation::select(const Menu& menu, std::span<const std::uint16_t> species) {
  return events = Selector(setup_, menu, {}, {Backend::kSimd, 1}).run(tracks, species);
}

const Event* Observation::event_of(std::size_t particle) const {
  if (!row_of.contains(particle)) return nullptr;
  const std::size_t row = row_of.at(particle);
  const std::int32_t index = events.event_of_track.at(row);
  if (index == kNoEvent) return nullptr;
  return &*std::ranges::lower_bound(events.events, tracks.tracks[row].window, {}, &Event::window) + index;
}

const Event& Observation::event_of(const TrueCollision& collision) const {
  std::map<const Event*, int> votes;
  for (const std::size_t particle : collision.primaries) ++votes[event_of(particle)];
  votes.erase(nullptr);
  if (votes.empty()) throw std::runtime_error("no event at " + std::to_string(collision.vertex.time_ns) + " ns");
  return *std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; })->first;
}

bool Observation::has_tracks(const std::vector<std::size_t>& particles) const {
  return std::ranges::all_of(particles, [&](std::size_t particle) { return row_of.contains(particle); });
}

const Decay* Observation::decay_of(const TrueCollision& collision, std::int32_t pdg) const {
  if (!has_tracks(collision.products)) return nullptr;
  std::vector<std::uint32_t> indices;
  std::int64_t window = 0;
  for (const std::size_t particle : collision.products) {
    indices.push_back(tracks.tracks[row_of.at(particle)].index);
    window = tracks.tracks[row_of.at(particle)].window;
  }
  std::vector<std::uint32_t> swapped = indices;
  // Two equal daughters may come in either order.
  const std::vector<sim::DecayTree>& daughters = collision.decay().daughters;
  if (daughters.size() == 3 && daughters[1].mass == daughters[2].mass) std::swap(swapped[1], swapped[2]);
  const auto found = std::ranges::find_if(events.decays, [&](const Decay& decay) {
    const auto own = events.tracks_of(decay);
    return decay.window == window && decay.pdg == pdg &&
           (std::ranges::equal(own, indices) || std::ranges::equal(own, swapped));
  });
  return found == events.decays.end() ? nullptr : &*found;
}

Channel channel_of(const std::string& name, std::int32_t pdg, double mass, const std::vector<std::string>& daughters) {
  Channel channel{name, pdg, static_cast<float>(mass)};
  for (const std::string& particle : daughters) channel.daughters.push_back({particle, {{"chi2_primary", 9}}});
  channel.cuts = {{"mass", channel.mass - 0.03F, channel.mass + 0.03F}, {.variable = "chi2_ndf", .max = 12}};
  return channel;
}

Menu strange_menu() {
  Menu menu;
  menu.channels = {channel_of("k0s", 310, sim::kinds::kK0s.mass, {"pi+", "pi-"}),
                   channel_of("lambda", 3122, sim::kinds::kLambda.mass, {"p+", "pi-"}),
                   channel_of("xi", 3312, sim::kinds::kXi.mass, {"lambda", "pi-"})};
  menu.channels[1].antiparticle = menu.channels[2].antiparticle = true;
  for (const Channel& channel : menu.channels) menu.lines.push_back({.name = channel.name, .channels = {channel.name}});
  return menu;
}

float wild_number(sim::Random& random) {
  if (random.chance(0.1)) return 0;
  const double decades = random.chance(0.7) ? 3 : 38;
  return static_cast<float>((random.chance(0.5) ? 1 : -1) * std::pow(10, random.uniform(-decades, decades)));
}

Track gone_wild(Track track, sim::Random& random) {
  TrackState& state = track.first;
  for (float* value : {&state.z, &state.x, &state.y, &state.tx, &state.ty, &state.qp}) {
    if (random.chance(0.1)) *value = wild_number(random);
  }
  if (random.chance(0.2)) {
    const float factor = std::min(std::abs(wild_number(random)), 1e36F);
    for (float& covariance : state.covariances) covariance *= factor;
  }
  if (random.chance(0.2)) state.covariances[random.bits() % state.covariances.size()] = wild_number(random);
  for (int i = 0; i < kParameters; ++i) {
    float& variance = state.covariances[i * (i + 3) / 2];
    variance = std::max(std::abs(variance), std::numeric_limits<float>::min());
  }
  return track;
}

bool same_bytes(const Events& a, const Events& b) {
  return a == b && same_column(a.events, b.events) && same_column(a.decays, b.decays);
}

}  // namespace fles::test
