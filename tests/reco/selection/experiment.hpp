#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "reco/selector.hpp"
#include "sim/decay.hpp"
#include "sim/gun.hpp"

// Collisions with known decays, and what the library makes of them.
namespace fles::test {

struct TrueCollision {
  sim::Particle vertex;
  /// Numbers among the gun's particles: the primaries, and then the final particles of the decay.
  std::vector<std::size_t> primaries{}, products{};
  std::optional<sim::DecayTree> life{};

  [[nodiscard]] const sim::DecayTree& decay() const;
};

struct Experiment {
  Experiment(const Setup& detector, std::uint64_t seed) : setup(detector), gun(detector, seed), random(~seed) {}

  TrueCollision& collide(int primaries, std::int64_t time_ns);
  /// Adds a particle to the last collision that decays within `most_z` of the target, with all its products in view.
  void add_decay(const sim::Kind& kind, double most_z = 25);
  /// Collisions that are well apart, each with a decay if there is a `kind`.
  Experiment& run(int count, int primaries, const std::optional<sim::Kind>& kind = {}, double most_z = 25);

  Setup setup;
  sim::Gun gun;
  sim::Random random;
  std::vector<TrueCollision> collisions;
};

/// An experiment's tracks, and what a menu makes of them.
class Observation {
 public:
  explicit Observation(const Experiment& experiment, const Menu& menu = {});

  /// Replaces `events`.
  const Events& select(const Menu& menu, std::span<const std::uint16_t> species = {});

  /// Null where the particle has no track, or that has no event.
  [[nodiscard]] const Event* event_of(std::size_t particle) const;
  /// The event with most of its primaries. Throws if there is none.
  [[nodiscard]] const Event& event_of(const TrueCollision& collision) const;
  [[nodiscard]] bool has_tracks(const std::vector<std::size_t>& particles) const;
  /// The stored candidate with this code that has just the tracks of the collision's decay, or null.
  [[nodiscard]] const Decay* decay_of(const TrueCollision& collision, std::int32_t pdg) const;

  Tracks tracks;
  std::map<std::size_t, std::size_t> row_of;  ///< By particle.
  Events events;

 private:
  Setup setup_;
};

/// Loose cuts, for daughters that miss the primary vertex.
[[nodiscard]] Channel channel_of(const std::string& name, std::int32_t pdg, double mass,
                                 const std::vector<std::string>& daughters);

/// The channels k0s, lambda and xi, the last two with their antiparticles, and a line for each.
[[nodiscard]] Menu strange_menu();

/// Finite, of either sign and of any size.
[[nodiscard]] float wild_number(sim::Random& random);
/// As a rule with some such numbers in its first state. Its variances stay positive.
[[nodiscard]] Track gone_wild(Track track, sim::Random& random);

/// Unlike ==, this tells -0 from 0.
[[nodiscard]] bool same_bytes(const Events& a, const Events& b);

}  // namespace fles::test
