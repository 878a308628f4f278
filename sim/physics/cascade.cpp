#include "sim/physics/cascade.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/particle.hpp"
#include "sim/physics/absorption.hpp"
#include "sim/physics/matter.hpp"
#include "sim/physics/propagator.hpp"
#include "sim/physics/reactions.hpp"
#include "sim/physics/showers.hpp"

namespace fles::sim {
namespace {

constexpr double kLeastKinetic = 0.3e-3;  // Below it, a charged particle has stopped.
constexpr double kSoftestPhoton = 3e-3;
constexpr double kMostTurning = 8 * std::numbers::pi;
constexpr double kFlattest = 0.02;   // The cosine at which a slanted path through a sheet stops growing.
constexpr double kPromptCtau = 0.1;  // Shorter lives end in a decay even without Processes::decays.
constexpr double kWidening = 1.2;    // Of the box around the stations, outside which particles are lost.
constexpr double kBesidePlane = 1e-9;
constexpr double kAtVertex = 1e-6;  // A generator's particle that starts further off comes from a decay.
// In an absorber, no particle is followed that starts with less kinetic energy, and no shower that has less energy.
constexpr double kSoftestInAbsorber = 0.15;
constexpr double kSoftestShower = 0.02;
constexpr int kNeutralPion = 111;
constexpr int kNeutralKaon = 311;
constexpr double kShortCtau = 100;  // Kaons and pions live longer.

/// Whether the truth has it and its products even if none leaves a hit, so that efficiencies can count all decays.
/// Neutral pions would double its size.
bool is_always_told(const Species& species) { return species.ctau < kShortCtau && species.pdg != kNeutralPion; }

/// What the truth does not hold of a particle's start.
struct Birth {
  double time_ns;
  const ForcedDecay* forced;
  bool follow;
  bool keep;  ///< Whether or not it crosses a sensor.
};

/// The particle that is being followed.
struct TransportedParticle {
  std::int64_t id;
  Species species;
  Birth birth;
  Vector position, momentum;
  double time_ns;
};

class Follower {
 public:
  Follower(const TrueEvent& event, const Apparatus& apparatus, const Processes& processes, Random& random)
      : event_(event), apparatus_(apparatus), processes_(processes), random_(random) {}

  Cascade run(const Collision& collision) {
    for (const Generated& particle : collision) {
      const bool primary = particle.parent < 0 && length(particle.offset) < kAtVertex;
      add({particle.pdg, particle.momentum}, particle.parent, primary ? Origin::kPrimary : Origin::kDecay,
          sum(event_.vertex, particle.offset), {particle.delay_ns, particle.forced, !particle.decayed, true});
    }
    // The lists grow meanwhile.
    for (std::size_t id = 0; id < births_.size(); ++id) {
      const TrueParticle& particle = cascade_.particles[id];
      if (!births_[id].follow) continue;
      follow({particle.id, cascade_.species[id], births_[id], particle.vertex, particle.momentum, births_[id].time_ns});
    }
    forget_unseen();
    return std::move(cascade_);
  }

 private:
  void add(Product product, std::int64_t parent, Origin origin, const Vector& position, const Birth& birth) {
    if (birth.follow && std::abs(product.pdg) == kNeutralKaon) product.pdg = random_.chance(0.5) ? 310 : 130;
    cascade_.species.push_back(birth.forced != nullptr ? birth.forced->species : species_of(product.pdg));
    cascade_.particles.push_back({static_cast<std::int64_t>(births_.size()), event_.id, parent, product.pdg,
                                  cascade_.species.back().charge, origin, position, product.momentum});
    cascade_.particles.back().embedded =
        birth.forced != nullptr || (parent >= 0 && cascade_.particles[parent].embedded);
    births_.push_back(birth);
  }

  /// Products of something that happened in a plane. Each starts on the side to which it flies.
  void add_others(const TransportedParticle& moving, const std::vector<Product>& products, bool keep = false) {
    for (const Product& product : products) {
      Vector position = moving.position;
      position[2] += std::copysign(kBesidePlane, product.momentum[2]);
      add(product, moving.id, Origin::kOther, position, {moving.time_ns, nullptr, true, keep});
    }
  }

  /// `inside` says whether its long-lived products are followed.
  void add_decay(const TransportedParticle& moving, bool inside = true) {
    const ForcedDecay* const forced = moving.birth.forced;
    const bool keep = forced != nullptr || is_always_told(moving.species);
    const std::vector<Product> products =
        forced != nullptr ? decay(*forced, moving.momentum, random_) : decay(moving.species, moving.momentum, random_);
    for (std::size_t i = 0; i < products.size(); ++i) {
      const bool is_forced =
          forced != nullptr && (!forced->daughters[i].daughters.empty() || products[i].pdg == kPhoton);
      const ForcedDecay* const next = is_forced ? &forced->daughters[i] : nullptr;
      const bool follow = inside || is_forced || is_always_told(species_of(products[i].pdg));
      add(products[i], moving.id, Origin::kDecay, moving.position, {moving.time_ns, next, follow, keep});
    }
  }

  /// It has left the detector with so much `life`.
  void leave(TransportedParticle moving, double life) {
    if (!is_always_told(moving.species) || !(life < HUGE_VAL)) return;
    moving.position = sum(moving.position, scaled(moving.momentum, life));
    moving.time_ns = kLongestFlightNs;
    add_decay(moving, false);
  }

  /// The path that it has left over its momentum, which holds however it slows down.
  double draw_life(const TransportedParticle& moving) {
    const Species& species = moving.species;
    if (std::isinf(species.ctau) ||
        !(processes_.decays || moving.birth.forced != nullptr || species.ctau < kPromptCtau)) {
      return HUGE_VAL;
    }
    return random_.exponential(species.ctau / species.mass);
  }

  void follow(TransportedParticle moving) {
    const std::vector<Plane>& planes = apparatus_.planes;
    const Species& species = moving.species;
    double life = draw_life(moving);
    if (life == 0 || (length(moving.momentum) == 0 && life < HUGE_VAL)) return add_decay(moving);
    if (species.mass == 0 && (species.pdg != kPhoton || length(moving.momentum) < kSoftestPhoton)) return;

    auto next =
        static_cast<std::size_t>(std::ranges::upper_bound(planes, moving.position[2], {}, &Plane::z) - planes.begin());
    const double front = planes.front().z - apparatus_.target_thickness;
    double turned = 0;
    while (next < planes.size() && length(moving.momentum) > 0 && moving.time_ns < kLongestFlightNs) {
      const double p = length(moving.momentum);
      const double speed = kLightSpeed * p / species.energy(p);
      const double time_left = (kLongestFlightNs - moving.time_ns) * speed;
      const bool behind = planes[next].obstacle.has_value();
      const bool bends = !behind || moving.position[2] < apparatus_.field_end;
      const std::array<double, 2>& box = behind ? apparatus_.downstream_half_size : apparatus_.half_size;
      PathState state{moving.position, scaled(moving.momentum, 1 / p), bends ? species.charge / p : 0, 0, turned};
      const PropagationEnd arrival =
          propagate(state, apparatus_.setup.field,
                    {next == 0 ? std::min(front, moving.position[2]) : planes[next - 1].z, planes[next].z,
                     std::min(life * p, time_left), kMostTurning, kWidening * box[0], kWidening * box[1]});
      if (behind) record_cherenkov_path(moving, state);
      moving.position = state.position;
      moving.momentum = scaled(state.direction, p);
      moving.time_ns += state.path / speed;
      turned = state.turned;
      if (arrival == PropagationEnd::kEndOfPath && life * p < time_left) return add_decay(moving);
      life -= state.path / p;
      if (arrival == PropagationEnd::kEndOfPath || arrival == PropagationEnd::kLost ||
          (arrival == PropagationEnd::kLow && (next <= 1 || behind)))
        break;
      const std::size_t plane = arrival == PropagationEnd::kHigh ? next : next - 1;
      if (!(plane == 0 ? cross_target(moving) : cross_plane(moving, planes[plane]))) return;
      next = moving.momentum[2] > 0 ? plane + 1 : plane;
    }
    leave(moving, life);
  }

  /// Notes the step that it has just made, if that gave light in a RICH.
  void record_cherenkov_path(const TransportedParticle& moving, const PathState& state) {
    const DownstreamLayer* const rich = apparatus_.rich;
    const double z = moving.position[2];
    if (rich == nullptr || moving.species.charge == 0 || z < rich->z || z >= end_of(*rich)) return;
    const double p = length(moving.momentum);
    const double beta = p / moving.species.energy(p);
    if (!radiates(rich->optics, beta)) return;
    cascade_.cherenkov_segments.push_back({moving.id, moving.position, state.position, scaled(moving.momentum, 1 / p),
                                           state.direction, time_of(moving), beta, moving.species.charge});
    births_[moving.id].keep = true;
  }

  [[nodiscard]] Time time_of(const TransportedParticle& moving) const { return later(event_.time, moving.time_ns); }

  /// All that cross something return whether the particle goes on.
  bool cross_target(TransportedParticle& moving) {
    const double depth = moving.position[2] - cascade_.particles[moving.id].vertex[2];
    return cross_sheet(moving, kGold,
                       apparatus_.setup.target.radiation_lengths * std::min(depth / apparatus_.target_thickness, 1.0));
  }

  bool cross_plane(TransportedParticle& moving, const Plane& plane) {
    if (plane.obstacle) return cross_obstacle(moving, *plane.obstacle);
    const auto [x, y, z] = moving.position;
    double radiation_lengths = 0;
    if (plane.support && covers(apparatus_.setup.stations[*plane.support], moving.position)) {
      const Station& station = apparatus_.setup.stations[*plane.support];
      radiation_lengths = std::max(
          plane.support_radiation_lengths + (station.radiation_lengths_at(x, y) - station.radiation_lengths), 0.0);
    }
    const auto centre_x = [&](std::uint32_t m) { return apparatus_.modules[m].centre[0]; };
    for (auto m = std::ranges::lower_bound(plane.modules, x - plane.reach, {}, centre_x);
         m != plane.modules.end() && centre_x(*m) < x + plane.reach; ++m) {
      const BuiltModule& module = apparatus_.modules[*m];
      const Vector at = sum(moving.position, scaled(moving.momentum, (module.centre[2] - z) / moving.momentum[2]));
      if (!apparatus_.covers(module, module.own_axes(at[0] - module.centre[0], at[1] - module.centre[1]))) continue;
      radiation_lengths += module.radiation_lengths;
      if (moving.species.charge == 0) continue;
      cascade_.crossings.push_back(
          {static_cast<std::int64_t>(cascade_.crossings.size()), moving.id, *m, at, moving.momentum, time_of(moving)});
      births_[moving.id].keep = true;
    }
    return cross_sheet(moving, kSilicon, radiation_lengths);
  }

  bool cross_obstacle(TransportedParticle& moving, const MaterialPlane& obstacle) {
    if (obstacle.kind == MaterialPlane::Kind::kAbsorber) return cross_absorber(moving, obstacle);
    if (obstacle.kind == MaterialPlane::Kind::kAir) {
      return cross_sheet(moving, kDryAir, obstacle.thickness * kDryAir.density / kDryAir.radiation_length);
    }
    const DownstreamLayer& layer = apparatus_.setup.downstream.layers[obstacle.index];
    const Vector& target = apparatus_.setup.target.position;
    if (obstacle.kind == MaterialPlane::Kind::kMirror) {
      return !in_sight(layer, target, moving.position) || cross_sheet(moving, kSilicon, layer.radiation_lengths);
    }
    if (!covers(layer, moving.position)) return true;
    if (moving.species.charge != 0) {
      cascade_.passages.push_back({moving.id, obstacle.index, moving.position, moving.momentum, time_of(moving)});
      births_[moving.id].keep = true;
    }
    if (layer.detector != Detector::kRich) return cross_sheet(moving, kSilicon, layer.radiation_lengths);
    if (processes_.interactions && moving.species.is_hadron()) {
      for (const BackgroundElectron& stray : stray_electrons(layer, target, random_)) {
        add(stray.product, -1, Origin::kOther, stray.position, {moving.time_ns, nullptr, true, false});
      }
    }
    return true;
  }

  bool cross_absorber(TransportedParticle& moving, const MaterialPlane& step) {
    const Vector from_target = difference(moving.position, apparatus_.setup.target.position);
    const double hole = apparatus_.setup.downstream.absorbers[step.index].hole_slope * from_target[2];
    if (from_target[0] * from_target[0] + from_target[1] * from_target[1] < hole * hole) return true;
    const Species& species = moving.species;
    if (species.pdg == kPhoton || std::abs(species.pdg) == kElectron) {
      start_shower(Shower::Kind::kElectromagnetic, moving, moving.momentum);
      return false;
    }
    const Element& element = apparatus_.absorber_elements[step.index];
    const double p = length(moving.momentum);
    const Sheet sheet{&element, step.thickness * element.density / std::max(moving.momentum[2] / p, kFlattest)};
    // Mesons are smaller than nucleons.
    constexpr double kMesonShare = 0.82;
    const double share = std::abs(species.pdg) < 1000 ? kMesonShare : 1;
    if (processes_.interactions && species.is_hadron() &&
        random_.chance(interaction_chance({&element, share * sheet.grams}))) {
      absorb_hadron(moving);
      return false;
    }
    if (species.charge == 0) return true;
    const Slowing slowed = processes_.energy_loss ? slow_down(sheet, species, p, random_) : Slowing{p, 0};
    start_shower(Shower::Kind::kElectromagnetic, moving, scaled(moving.momentum, slowed.knock_on / p));
    if (slowed.momentum == 0) return false;
    const double middle = std::sqrt(p * slowed.momentum);
    moving.momentum = scaled(moving.momentum, middle / p);
    if (processes_.scattering) moving.momentum = scatter(sheet, species, moving.momentum, random_);
    moving.momentum = scaled(moving.momentum, slowed.momentum / middle);
    return true;
  }

  /// The fast hadrons that it makes go on, and so may punch through.
  void absorb_hadron(const TransportedParticle& moving) {
    const auto kinetic = [](const Species& species, const Vector& momentum) {
      return species.energy(length(momentum)) - species.mass;
    };
    start_shower(Shower::Kind::kNuclear, moving,
                 scaled(moving.momentum, kinetic(moving.species, moving.momentum) / length(moving.momentum)));
    constexpr double kShareLeft = 0.75;  // Of its momentum. The rest of the nucleus takes the other part.
    for (const Product& product : hit_nucleus(moving.species, scaled(moving.momentum, kShareLeft), random_)) {
      if (product.pdg == kNeutralPion) {
        start_shower(Shower::Kind::kElectromagnetic, moving, product.momentum);
      } else if (product.momentum[2] > 0 && kinetic(species_of(product.pdg), product.momentum) > kSoftestInAbsorber) {
        add_others(moving, {product});
      }
    }
  }

  void start_shower(Shower::Kind kind, const TransportedParticle& moving, const Vector& momentum) {
    if (!processes_.interactions || !(momentum[2] > kSoftestShower)) return;
    leak({kind, moving.position, momentum, time_of(moving)}, apparatus_.setup.downstream,
         apparatus_.setup.target.position, random_, cascade_.passages);
  }

  bool cross_sheet(TransportedParticle& moving, const Element& element, double radiation_lengths) {
    if (!(radiation_lengths > 0)) return true;
    const Species& species = moving.species;
    const double p = length(moving.momentum);
    const Sheet sheet{
        &element, radiation_lengths * element.radiation_length / std::max(std::abs(moving.momentum[2]) / p, kFlattest)};
    if (species.pdg == kPhoton) {
      const bool forced = moving.birth.forced != nullptr;
      if (!forced && !(processes_.conversions && random_.chance(conversion_chance(sheet, p)))) return true;
      add_others(moving, convert_photon(moving.momentum, random_), forced);
      return false;
    }
    if (processes_.interactions && species.is_hadron() && random_.chance(interaction_chance(sheet))) {
      add_others(moving, hit_nucleus(species, moving.momentum, random_));
      return false;
    }
    if (species.charge == 0) return true;
    if (processes_.scattering) moving.momentum = scatter(sheet, species, moving.momentum, random_);
    return !processes_.energy_loss || lose_energy(moving, sheet);
  }

  bool lose_energy(TransportedParticle& moving, const Sheet& sheet) {
    const Species& species = moving.species;
    const double p = length(moving.momentum);
    double kinetic = species.energy(p) - species.mass - Straggling(sheet, species, p).draw(random_);
    const Vector direction = moving.momentum;
    for (const Vector& electron : knock_on(sheet, species, moving.momentum, random_)) {
      kinetic -= std::hypot(length(electron), kElectronMass) - kElectronMass;
      // The recoil is in the Z + 1 of Moliere's angle.
      add_others(moving, {{kElectron, electron}});
    }
    if (std::abs(species.pdg) == kElectron && kinetic > 0) {
      for (const double share : radiate(sheet, random_)) {
        if (share * kinetic > kSoftestPhoton) add_others(moving, {{kPhoton, scaled(direction, share * kinetic / p)}});
        kinetic *= 1 - share;
      }
    }
    if (kinetic < kLeastKinetic) return false;
    moving.momentum = scaled(direction, std::sqrt(kinetic * (kinetic + 2 * species.mass)) / p);
    return true;
  }

  void forget_unseen() {
    std::vector<TrueParticle>& particles = cascade_.particles;
    for (std::size_t id = particles.size(); id-- > 0;) {
      if (births_[id].keep && particles[id].parent >= 0) births_[particles[id].parent].keep = true;
    }
    std::vector<std::int64_t> new_id(particles.size());
    std::int64_t kept = 0;
    for (std::size_t id = 0; id < particles.size(); ++id) {
      if (!births_[id].keep) continue;
      cascade_.species[kept] = cascade_.species[id];
      TrueParticle& particle = particles[kept] = particles[id];
      particle.id = new_id[id] = kept++;
      if (particle.parent >= 0) particle.parent = new_id[particle.parent];
    }
    particles.resize(kept);
    cascade_.species.resize(kept);
    for (Crossing& crossing : cascade_.crossings) crossing.particle = new_id[crossing.particle];
    for (CherenkovSegment& segment : cascade_.cherenkov_segments) segment.particle = new_id[segment.particle];
    for (Passage& passage : cascade_.passages) {
      if (passage.particle != kNoParticle) passage.particle = new_id[passage.particle];
    }
  }

  const TrueEvent& event_;
  const Apparatus& apparatus_;
  const Processes& processes_;
  Random& random_;
  Cascade cascade_;
  std::vector<Birth> births_;  ///< One for each particle.
};

}  // namespace

Time later(Time time, double delay_ns) {
  return Particle{.time_ns = time.ns, .flight_ns = time.fraction}.time(delay_ns);
}

Time after_wait(Time time, double wait_ns) {
  return wait_ns < static_cast<double>(kMaxTimeNs - time.ns) ? later(time, wait_ns) : Time{kMaxTimeNs, 0};
}

Cascade transport(const Collision& collision, const TrueEvent& event, const Apparatus& apparatus,
                  const Processes& processes, Random& random) {
  return Follower(event, apparatus, processes, random).run(collision);
}

}  // namespace fles::sim
