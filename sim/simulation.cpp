#include "sim/simulation.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <numbers>
#include <utility>

#include "sim/beam.hpp"
#include "sim/collisions/embedding.hpp"
#include "sim/collisions/generator_file.hpp"
#include "sim/collisions/model.hpp"
#include "sim/draws.hpp"
#include "sim/physics/cascade.hpp"
#include "sim/response/electronics.hpp"
#include "sim/response/layers.hpp"
#include "sim/response/noise.hpp"

namespace fles::sim {
namespace {

constexpr std::int64_t kQuietNs = 1000;  // Before the first collision and after the last.
constexpr double kNoisePerPiece = 1 << 16;

/// One collision, on its way from the beam to signals.
struct Job {
  TrueEvent event;
  Collision collision{};
  Cascade cascade{};
  std::vector<Signal> signals{};
  std::vector<PadSignal> pad_signals{};
};

const SimulationOptions& validated(const SimulationOptions& options) {
  validate(options);
  return options;
}

void rotate_about_beam(Collision& collision, double angle) {
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  collision.reaction_plane += angle;
  for (Generated& particle : collision) {
    for (Vector* const v : {&particle.momentum, &particle.offset}) {
      *v = {cosine * (*v)[0] - sine * (*v)[1], sine * (*v)[0] + cosine * (*v)[1], (*v)[2]};
    }
  }
}

}  // namespace

class Simulation::Engine {
 public:
  Engine(const Setup& setup, const SimulationOptions& options, std::optional<ParticleGun> gun)
      : options_(validated(options)),
        gun_(std::move(gun)),
        embedder_(options.collisions),
        apparatus_(setup, options.response, options.seed),
        beam_(options.beam, options.beam.start_ns + kQuietNs + std::llround(apparatus_.largest_offset_ns),
              options.seed),
        noise_(apparatus_, options),
        electronics_(apparatus_, options),
        layers_(apparatus_.setup, options),
        arena_(options.threads > 0 ? std::min(options.threads, tbb::this_task_arena::max_concurrency())
                                   : tbb::task_arena::automatic),
        now_ns_(options.beam.start_ns),
        end_ns_(now_ns_) {
    if (!options.collisions.is_built_in()) file_ = open_generator_file(options.collisions.source);
    fetch();
    if (failure_) std::rethrow_exception(failure_);
  }

  State read(Digis& digis, Truth* truth, LayerOutput& layers) {
    if (complete_ns_ == kMaxTimeNs) {
      if (failure_) std::rethrow_exception(failure_);
      return State::kEnded;
    }
    if (next_ && now_ns_ == next_->event.time.ns) simulate_batch(truth, layers);
    const std::int64_t goal_ns = next_ ? next_->event.time.ns : end_ns_;
    const double noise_per_ns = noise_.per_ns() + layers_.noise_per_ns();
    const double noise = noise_per_ns * static_cast<double>(goal_ns - now_ns_);
    now_ns_ = noise > kNoisePerPiece
                  ? std::min<std::int64_t>(now_ns_ + 1 + std::llround(kNoisePerPiece / noise_per_ns), goal_ns)
                  : goal_ns;
    noise_.add_until(now_ns_, electronics_.signals());
    const bool last = !next_ && now_ns_ == end_ns_;
    complete_ns_ =
        electronics_.read_until(last ? kMaxTimeNs : now_ns_, digis, truth != nullptr ? &truth->links : nullptr);
    complete_ns_ = std::min(complete_ns_, layers_.read_until(now_ns_, last, layers.hits));
    if (last) complete_ns_ = kMaxTimeNs;
    return State::kMore;
  }

  [[nodiscard]] const Setup& setup() const { return apparatus_.setup; }
  [[nodiscard]] std::int64_t complete_until_ns() const { return complete_ns_; }
  [[nodiscard]] std::uint64_t collisions() const { return fetched_ - (next_ ? 1 : 0); }

 private:
  /// Sets `next_`. A fault in the file ends the stream, and is thrown after the collisions before it.
  void fetch() {
    next_.reset();
    if (options_.events && fetched_ == *options_.events) return;
    std::optional<Collision> collision = Collision{};
    try {
      if (file_) collision = file_->next();
      if (!collision && options_.events) {
        file_ = reopen_generator_file(options_.collisions.source);
        collision = file_->next();
      }
    } catch (const std::runtime_error&) {
      failure_ = std::current_exception();
      return;
    }
    if (!collision) return;
    next_ = Job{{static_cast<std::int64_t>(fetched_++), beam_.next(), {}}, std::move(*collision)};
    end_ns_ = next_->event.time.ns + kQuietNs;
  }

  void simulate(Job& job) const {
    const auto index = static_cast<std::uint64_t>(job.event.id);
    Random random = random_for(options_.seed, Purpose::kCollision, index);
    const Target& target = apparatus_.setup.target;
    job.event.vertex = sum(target.position, {random.gaussian(target.beam_sigma), random.gaussian(target.beam_sigma),
                                             target.thickness * random.uniform(-0.5, 0.5)});
    const CollisionOptions& wanted = options_.collisions;
    if (gun_ && !gun_->with_collisions) {
      job.collision = {};
    } else if (file_) {
      rotate_about_beam(job.collision, azimuth(random));
    } else {
      job.collision = collide_gold(wanted.source == "central" ? Centrality::kCentral : Centrality::kMinimumBias,
                                   wanted.beam_energy, random);
      Random own = random_for(options_.seed, Purpose::kReactionPlane, index);
      job.collision.reaction_plane = azimuth(own);
    }
    job.event.impact_parameter = job.collision.impact_parameter;
    job.event.reaction_plane = std::remainder(job.collision.reaction_plane, 2 * std::numbers::pi);
    embedder_.add_to(job.collision, random);
    if (gun_) gun_->shoot(random, job.collision);
    job.cascade = transport(job.collision, job.event, apparatus_, options_.processes, random);
    random = random_for(options_.seed, Purpose::kResponse, index);
    for (const Crossing& crossing : job.cascade.crossings) {
      collect_charge(crossing, job.cascade.species[crossing.particle], apparatus_, options_.response, random,
                     job.signals);
    }
    random = random_for(options_.seed, Purpose::kLayers, index);
    job.pad_signals = pad_signals(job.cascade, apparatus_.setup, options_.response, random);
  }

  void simulate_batch(Truth* truth, LayerOutput& layers) {
    std::vector<Job> jobs;
    for (; next_ && jobs.size() < options_.batch_collisions; fetch()) jobs.push_back(std::move(*next_));
    arena_.execute([&] { tbb::parallel_for(std::size_t{0}, jobs.size(), [&](std::size_t i) { simulate(jobs[i]); }); });
    for (Job& job : jobs) {
      for (Signal signal : job.signals) {
        signal.crossing += crossings_;
        signal.particle += particles_;
        electronics_.signals().push_back(signal);
      }
      for (PadSignal signal : job.pad_signals) {
        if (signal.particle != kNoParticle) signal.particle += particles_;
        layers_.signals().push_back(signal);
      }
      if (truth != nullptr) tell(job, *truth, layers.passages);
      crossings_ += std::ssize(job.cascade.crossings);
      particles_ += std::ssize(job.cascade.particles);
    }
  }

  /// Appends the job's truth, with the ids of the stream.
  void tell(Job& job, Truth& truth, std::vector<Passage>& passages) const {
    truth.events.push_back(job.event);
    for (Crossing crossing : job.cascade.crossings) {
      TrueParticle& particle = job.cascade.particles[crossing.particle];
      crossing.id += crossings_;
      crossing.particle += particles_;
      if (!particle.first) particle.first = crossing;
      truth.crossings.push_back(crossing);
    }
    for (Passage passage : job.cascade.passages) {
      if (passage.particle == kNoParticle) continue;
      passage.particle += particles_;
      passages.push_back(passage);
    }
    for (TrueParticle particle : job.cascade.particles) {
      particle.id += particles_;
      if (particle.parent >= 0) particle.parent += particles_;
      truth.particles.push_back(particle);
    }
  }

  SimulationOptions options_;
  std::optional<ParticleGun> gun_;
  Embedder embedder_;
  Apparatus apparatus_;
  Beam beam_;
  Noise noise_;
  Electronics electronics_;
  LayerReadout layers_;
  tbb::task_arena arena_;
  std::unique_ptr<GeneratorFile> file_;
  std::optional<Job> next_;
  std::exception_ptr failure_;
  std::int64_t now_ns_;  ///< All collisions and noise before it have left their signals.
  std::int64_t end_ns_;
  std::int64_t complete_ns_ = -kMaxTimeNs;
  std::uint64_t fetched_ = 0;
  std::int64_t particles_ = 0, crossings_ = 0;
};

Simulation::Simulation(const Setup& setup, const SimulationOptions& options, const std::optional<ParticleGun>& gun)
    : engine_(std::make_unique<Engine>(setup, options, gun)) {}
Simulation::~Simulation() = default;

const Setup& Simulation::setup() const { return engine_->setup(); }
Simulation::State Simulation::read(Digis& digis) {
  LayerOutput unwanted;
  return read(digis, nullptr, unwanted);
}
Simulation::State Simulation::read(Digis& digis, Truth& truth) {
  LayerOutput unwanted;
  return read(digis, &truth, unwanted);
}
Simulation::State Simulation::read(Digis& digis, Truth* truth, LayerOutput& layers) {
  return engine_->read(digis, truth, layers);
}
std::int64_t Simulation::complete_until_ns() const { return engine_->complete_until_ns(); }
std::uint64_t Simulation::collisions() const { return engine_->collisions(); }

}  // namespace fles::sim
