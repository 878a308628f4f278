#include "reco/kf_particle.hpp"

#include <algorithm>
#include <cmath>

#include "reco/backends/choice.hpp"
#include "reco/detector/layout.hpp"
#include "reco/kfparticle/at_target.hpp"
#include "reco/kfparticle/fitting.hpp"
#include "reco/tracking/chain/defaults.hpp"

namespace fles {

/// Between a KfParticle and the ParticleState that the maths works on.
struct KfParticleAccess {
  static ParticleState<double> state(const KfParticle& particle) {
    return {{{particle.state_}, {particle.covariances_}},
            static_cast<double>(particle.charge_),
            particle.chi2_,
            static_cast<double>(particle.ndf_),
            kFitted,
            0};
  }

  static Outcome<KfParticle> particle(const ParticleState<double>& state, std::span<const std::int64_t> tracks) {
    if (state.status == kNoVertex) return Refusal::kNoVertex;
    if (state.status == kMassIsFixed) return Refusal::kMassIsFixed;
    if (state.status != kFitted) return Refusal::kUnreachable;
    KfParticle made;
    made.state_ = state.estimate.state.cells;
    made.covariances_ = state.estimate.covariance.cells;
    made.charge_ = static_cast<int>(state.charge);
    made.chi2_ = state.chi2;
    made.ndf_ = static_cast<int>(state.ndf);
    made.tracks_.assign(tracks.begin(), tracks.end());
    return made;
  }

  static Outcome<KfParticle> particle(const Produced<double>& produced, std::span<const std::int64_t> tracks) {
    Outcome<KfParticle> outcome = particle(produced.particle, tracks);
    if (!outcome) return outcome;
    KfParticle made = *outcome;
    made.decay_length_ = {produced.length, produced.length_error};
    made.ctau_ = {produced.ctau, produced.ctau_error};
    return made;
  }
};

namespace {

using Access = KfParticleAccess;
using Exact = OneLane<double>;

void require_mass(double mass) {
  constexpr double kHeaviest = 1e6;
  if (!(mass >= 0 && mass <= kHeaviest))
    throw std::invalid_argument(std::to_string(mass) + " GeV is no particle's mass");
}

void require_daughters(std::size_t count, Opening opening) {
  if (count < 2) throw std::invalid_argument("a mother needs two daughters or more");
  if (opening == Opening::kCollinear && count != 2) throw std::invalid_argument("collinear daughters must be two");
}

Point<double> point_of(const Vertex& vertex) {
  const Point<double> point{{vertex.position[0], vertex.position[1], vertex.position[2]}, {vertex.covariances}, {}};
  if (!Gaussian<double, 3>{{vertex.position}, point.covariance}.is_sound()) {
    throw std::invalid_argument("the vertex is not finite, or has a negative variance");
  }
  return point;
}

/// The daughters' tracks, or nothing if one is there twice.
template <class DaughterAt>
std::optional<std::vector<std::int64_t>> joined_tracks(std::size_t count, const DaughterAt& daughter) {
  std::vector<std::int64_t> all;
  for (std::size_t d = 0; d < count; ++d) {
    const std::span<const std::int64_t> own = daughter(d).tracks();
    if (std::ranges::find_first_of(own, all) != own.end()) return std::nullopt;
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

std::vector<ParticleState<float>> single_states(std::span<const KfParticle> particles) {
  std::vector<ParticleState<float>> states;
  states.reserve(particles.size());
  for (const KfParticle& particle : particles) states.push_back(converted<float>(Access::state(particle)));
  return states;
}

template <template <class> class Result>
std::vector<Outcome<KfParticle>> outcomes(const std::vector<Result<float>>& results,
                                          std::span<const KfParticle> particles) {
  std::vector<Outcome<KfParticle>> made;
  made.reserve(results.size());
  for (const Result<float>& result : results) {
    made.push_back(Access::particle(converted<double>(result), particles[made.size()].tracks()));
  }
  return made;
}

/// The length of `miss`, with its error.
Separation separation_of(const Vec2<double>& miss, const Vec2<double>& slope, const Sym2<double>& covariance,
                         double chi2) {
  const double distance = distance_across(miss, slope);
  const Vec2<double> gradient = distance > 0
                                    ? (miss - slope * (dot(miss, slope) / (1 + dot(slope, slope)))) * (1 / distance)
                                    : Vec2<double>{1, 0};
  return {{distance, sqrt(std::max(dot(gradient, covariance * gradient), 0.0))}, chi2};
}

}  // namespace

Vertex vertex_of(const Event& event) {
  Vertex vertex{{event.x, event.y, event.z}, {}};
  std::ranges::copy(event.covariances, vertex.covariances.begin());
  return vertex;
}

std::string_view name_of(Refusal refusal) {
  constexpr std::array kNames{"same track", "no vertex", "no momentum", "mass is fixed", "unreachable"};
  return kNames.at(static_cast<std::size_t>(refusal));
}

double KfParticle::operator[](Component component) const {
  return state_.at(component) + (component == kE ? state_[kPz] : 0);
}

double KfParticle::covariance(Component a, Component b) const {
  const auto stored = [&](int i, int j) { return covariances_.at(Symmetric<double, kComponents>::place(i, j)); };
  const auto with_b = [&](int i) { return stored(i, b) + (b == kE ? stored(i, kPz) : 0); };
  const double sum = with_b(a) + (a == kE ? with_b(kPz) : 0);
  // Rounding leaves the variance of an exact component on either side of zero.
  return a == b ? std::max(sum, 0.0) : sum;
}

Vertex KfParticle::vertex() const {
  Vertex vertex{{state_[kX], state_[kY], state_[kZ]}, {}};
  vertex.covariances =
      Symmetric<double, 3>::of([&](int a, int b) { return covariance(Component(a), Component(b)); }).cells;
  return vertex;
}

Measured KfParticle::mass() const {
  const ParticleState<double> state = Access::state(*this);
  return {state.mass(), state.mass_error()};
}

Measured KfParticle::momentum() const {
  const ParticleState<double> state = Access::state(*this);
  const FourMomentum<double> p = state.momentum();
  return {sqrt(p.p2()), sqrt(state.variance_of({{p.x, p.y, p.z, 0}}) / p.p2())};
}

Measured KfParticle::pt() const {
  const ParticleState<double> state = Access::state(*this);
  const FourMomentum<double> p = state.momentum();
  return {sqrt(p.pt2()), sqrt(p.pt2() > 0 ? state.variance_of({{p.x, p.y, 0, 0}}) / p.pt2() : covariance(kPx, kPx))};
}

std::optional<Measured> KfParticle::lifetime() const {
  if (!ctau_) return std::nullopt;
  return Measured{ctau_->value / kLightSpeed, ctau_->error / kLightSpeed};
}

struct KfParticleFitter::Engine {
  Engine(const Setup& setup, const FitSettings& settings, const Resources& resources)
      : volume(setup), fit(settings), run(cpu_code(resources)) {}

  [[nodiscard]] TrackParameters<double> parameters(const KfParticle& particle) const {
    return parameters_of<Exact>(volume.view(), Access::state(particle));
  }

  [[nodiscard]] std::optional<TrackParameters<double>> parameters_at(const TrackParameters<double>& start,
                                                                     double z) const {
    const Transfer<double> way = transfer<Exact>(volume.view(), start, z);
    return way.arrived() ? std::optional(moved(volume.view(), start, way, z)) : std::nullopt;
  }

  template <class T>
  [[nodiscard]] std::vector<Path<float>> paths(const std::vector<TrackParameters<T>>& parameters) const {
    std::vector<TrackParameters<float>> single(parameters.size());
    std::ranges::transform(parameters, single.begin(),
                           [](const TrackParameters<T>& one) { return converted<float>(one); });
    std::vector<Path<float>> found(parameters.size());
    std::vector<Crossing<float>> crossings(parameters.size());
    run(ExtrapolateToTarget{volume.view(), single.data(), found.data(), crossings.data()}, parameters.size());
    return found;
  }

  /// Where to start the fit: at the two daughters that tell z best.
  template <class PathAt>
  [[nodiscard]] float start_z(std::size_t count, const PathAt& path) const {
    Approach<float> best = closest_approach(volume.view(), path(0), path(1));
    for (std::size_t d = 2; d < count; ++d) {
      const Approach<float> other = closest_approach(volume.view(), path(0), path(d));
      if (other.s_weight > best.s_weight) best = other;
    }
    return volume.view().detector.vertex_z + best.s;
  }

  Volume volume;
  FitSettings fit;
  CpuCode run;
};

KfParticleFitter::KfParticleFitter(const Setup& setup, const Settings& settings, const Resources& resources) {
  validate(setup);
  validate(settings);
  const Setup tracker = with_whole_tracker(setup);
  engine_ = std::make_unique<Engine>(tracker, adapted(settings, tracker).fit, resources);
}
KfParticleFitter::~KfParticleFitter() = default;
KfParticleFitter::KfParticleFitter(KfParticleFitter&& other) noexcept = default;
KfParticleFitter& KfParticleFitter::operator=(KfParticleFitter&& other) noexcept = default;

Outcome<KfParticle> KfParticleFitter::from_track(const Track& track, double mass, int units) const {
  constexpr int kMostUnits = 120;
  require_mass(mass);
  if (units < 1 || units > kMostUnits) throw std::invalid_argument(std::to_string(units) + " is no number of charges");
  if (track.momentum_measured == 0) return Refusal::kNoMomentum;
  const Hypothesis hypothesis{static_cast<float>(mass), static_cast<float>(units)};
  TrackParameters<double> parameters =
      hypothesis.applied_to(parameters_of<double>(engine_->volume.view(), track, engine_->fit));
  parameters.mass2 = mass * mass;
  const ParticleState<double> state = state_of(parameters);
  if (!state.estimate.is_sound()) throw std::invalid_argument("the track is not finite, or has a negative variance");
  // A name only has to differ from those of nearby tracks, so one that overflows may wrap.
  const auto name =
      static_cast<std::int64_t>(static_cast<std::uint64_t>(track.window) * kTrackIdsPerWindow + track.index);
  return Access::particle(state, {&name, 1});
}

Outcome<KfParticle> KfParticleFitter::combine(std::span<const KfParticle> daughters, Opening opening) const {
  require_daughters(daughters.size(), opening);
  const auto tracks = joined_tracks(daughters.size(), [&](std::size_t d) -> const KfParticle& { return daughters[d]; });
  if (!tracks) return Refusal::kSameTrack;
  std::vector<TrackParameters<double>> parameters;
  for (const KfParticle& daughter : daughters) parameters.push_back(engine_->parameters(daughter));
  const std::vector<Path<float>> paths = engine_->paths(parameters);
  std::vector<DaughterOnPlane<double>> on_plane(parameters.size());
  const Mother<double> mother = VertexFit<Exact>::run(
      engine_->volume.view(), {static_cast<int>(parameters.size()), opening == Opening::kCollinear},
      [&](int d) { return parameters[d]; }, engine_->start_z(paths.size(), [&](std::size_t d) { return paths[d]; }),
      on_plane.data());
  return Access::particle(mother.particle, *tracks);
}

Outcome<KfParticle> KfParticleFitter::constrain_mass(const KfParticle& particle, double mass) const {
  require_mass(mass);
  return Access::particle(with_mass(Access::state(particle), mass), particle.tracks());
}

Outcome<KfParticle> KfParticleFitter::constrain_production(const KfParticle& particle, const Vertex& vertex) const {
  return Access::particle(produced_at<Exact>(engine_->volume.view(), Access::state(particle), point_of(vertex)),
                          particle.tracks());
}

Outcome<KfParticle> KfParticleFitter::moved_to(const KfParticle& particle, double z) const {
  if (!std::isfinite(z)) throw std::invalid_argument("z is not finite");
  const std::optional<TrackParameters<double>> parameters = engine_->parameters_at(engine_->parameters(particle), z);
  if (!parameters) return Refusal::kUnreachable;
  ParticleState<double> state = state_of(*parameters);
  state.chi2 = particle.chi2();
  state.ndf = particle.ndf();
  state.require_soundness(kUnreachable);
  return Access::particle(state, particle.tracks());
}

Outcome<Separation> KfParticleFitter::separation(const KfParticle& particle, const Vertex& vertex) const {
  const Point<double> point = point_of(vertex);
  const std::optional<TrackParameters<double>> parameters =
      engine_->parameters_at(engine_->parameters(particle), point.position.z);
  if (!parameters) return Refusal::kUnreachable;
  const Vec2<double> miss = parameters->position - Vec2<double>{point.position.x, point.position.y};
  const Sym2<double> covariance =
      corner(parameters->covariance) +
      corner(transformed(point.covariance, Point<double>::miss_gradient(parameters->slope)));
  const double chi2 = dot(miss, inverse(covariance) * miss);
  if (!is_positive(covariance) || !std::isfinite(chi2)) return Refusal::kUnreachable;
  return separation_of(miss, parameters->slope, covariance, chi2);
}

Outcome<Separation> KfParticleFitter::separation(const KfParticle& a, const KfParticle& b) const {
  const Outcome<KfParticle> mother = combine(std::array{a, b});
  if (!mother) return *mother.refusal();
  const std::optional<TrackParameters<double>> first =
      engine_->parameters_at(engine_->parameters(a), (*mother)[KfParticle::kZ]);
  const std::optional<TrackParameters<double>> second =
      engine_->parameters_at(engine_->parameters(b), (*mother)[KfParticle::kZ]);
  if (!first || !second) return Refusal::kUnreachable;
  // The common normal of the two lines.
  const Vec2<double> apart = second->slope - first->slope;
  const double along_z = first->slope.x * second->slope.y - first->slope.y * second->slope.x;
  const Vec2<double> normal = Vec2<double>{-apart.y, apart.x} * (1 / sqrt(dot(apart, apart) + square(along_z)));
  const Sym2<double> covariance = corner(first->covariance) + corner(second->covariance);
  const Measured distance{abs(dot(normal, second->position - first->position)), sqrt(dot(normal, covariance * normal))};
  if (!std::isfinite(distance.value + distance.error)) return Refusal::kNoVertex;
  return Separation{distance, mother->chi2()};
}

std::vector<Outcome<KfParticle>> KfParticleFitter::combine_each(std::span<const KfParticle> particles,
                                                                std::span<const std::size_t> indices,
                                                                std::size_t daughters, Opening opening) const {
  constexpr std::size_t kAtOnce = 256;
  require_daughters(daughters, opening);
  if (daughters > kMaxDaughters) {
    throw std::invalid_argument("lanes hold up to " + std::to_string(kMaxDaughters) +
                                " daughters; combine() takes more");
  }
  if (indices.size() % daughters != 0) throw std::invalid_argument("the last mother lacks daughters");
  for (const std::size_t index : indices) {
    if (index >= particles.size()) throw std::invalid_argument("there is no particle " + std::to_string(index));
  }
  std::vector<TrackParameters<float>> parameters;
  for (const KfParticle& particle : particles) parameters.push_back(converted<float>(engine_->parameters(particle)));
  const std::vector<Path<float>> paths = engine_->paths(parameters);

  std::vector<Outcome<KfParticle>> made;
  made.reserve(indices.size() / daughters);
  std::vector<TrackParameters<float>> queue;
  std::vector<float> start_z;
  std::vector<Mother<float>> mothers(kAtOnce);
  const std::vector<Topology> topologies(kAtOnce, {static_cast<int>(daughters), opening == Opening::kCollinear});
  for (; !indices.empty(); indices = indices.subspan(queue.size())) {
    const std::size_t count = std::min(indices.size() / daughters, kAtOnce);
    queue.clear();
    start_z.clear();
    for (const std::size_t index : indices.first(count * daughters)) queue.push_back(parameters[index]);
    for (std::size_t m = 0; m < count; ++m) {
      start_z.push_back(engine_->start_z(daughters, [&](std::size_t d) { return paths[indices[m * daughters + d]]; }));
    }
    engine_->run(FitMothers{engine_->volume.view(), queue.data(), static_cast<int>(daughters), topologies.data(),
                            start_z.data(), mothers.data()},
                 count);
    for (std::size_t m = 0; m < count; ++m) {
      const auto tracks = joined_tracks(
          daughters, [&](std::size_t d) -> const KfParticle& { return particles[indices[m * daughters + d]]; });
      made.push_back(tracks ? Access::particle(converted<double>(mothers[m].particle), *tracks) : Refusal::kSameTrack);
    }
  }
  return made;
}

std::vector<Outcome<KfParticle>> KfParticleFitter::constrain_each_mass(std::span<const KfParticle> particles,
                                                                       double mass) const {
  require_mass(mass);
  std::vector<ParticleState<float>> states = single_states(particles);
  const std::vector<float> masses(states.size(), static_cast<float>(mass));
  engine_->run(ConstrainMasses{states.data(), masses.data(), states.data()}, states.size());
  return outcomes(states, particles);
}

std::vector<Outcome<KfParticle>> KfParticleFitter::constrain_each_production(std::span<const KfParticle> particles,
                                                                             const Vertex& vertex) const {
  const Point<float> origin = converted<float>(point_of(vertex));
  const std::vector<ParticleState<float>> states = single_states(particles);
  const std::vector<int> origin_of(states.size(), 0);
  std::vector<Produced<float>> produced(states.size());
  engine_->run(ConstrainProductions{engine_->volume.view(), states.data(), sizeof(ParticleState<float>), &origin,
                                    origin_of.data(), produced.data()},
               states.size());
  return outcomes(produced, particles);
}

}  // namespace fles
