#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "reco/data/events.hpp"
#include "reco/reconstructor.hpp"

// KF Particle: decays fitted from their daughters. Units are cm, ns and GeV. Particles fly forward in z.
namespace fles {

struct Measured {
  double value;
  double error;
};

/// A point and its covariance.
struct Vertex {
  std::array<double, 3> position{};
  std::array<double, 6> covariances{};  ///< The lower triangle, row by row.
};

[[nodiscard]] Vertex vertex_of(const Event& event);

/// Position, momentum and energy with their covariance. A mother is at its decay, and a track at its first hit.
class KfParticle {
 public:
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"  // A track has a kX and a kY too.
  enum Component : int { kX, kY, kZ, kPx, kPy, kPz, kE };
#pragma GCC diagnostic pop
  static constexpr int kComponents = 7;

  [[nodiscard]] double operator[](Component component) const;
  [[nodiscard]] double covariance(Component a, Component b) const;
  [[nodiscard]] Vertex vertex() const;
  [[nodiscard]] int charge() const { return charge_; }

  /// Of this particle's own vertex and constraints, without its daughters'. Zero for a track.
  [[nodiscard]] double chi2() const { return chi2_; }
  [[nodiscard]] int ndf() const { return ndf_; }

  /// Negative where the squared mass is.
  [[nodiscard]] Measured mass() const;
  [[nodiscard]] Measured momentum() const;
  [[nodiscard]] Measured pt() const;

  /// These three are known once the production vertex is constrained, and until the particle is changed again.
  [[nodiscard]] std::optional<Measured> decay_length() const { return decay_length_; }
  [[nodiscard]] std::optional<Measured> ctau() const { return ctau_; }
  [[nodiscard]] std::optional<Measured> lifetime() const;

  /// The final charged tracks, as `window * kTrackIdsPerWindow + index`.
  [[nodiscard]] std::span<const std::int64_t> tracks() const { return tracks_; }

 private:
  friend struct KfParticleAccess;
  KfParticle() = default;

  /// The last is E - pz, from which the mass follows without cancellation.
  std::array<double, kComponents> state_{};
  std::array<double, kComponents*(kComponents + 1) / 2> covariances_{};
  int charge_ = 0;
  double chi2_ = 0;
  int ndf_ = 0;
  std::optional<Measured> decay_length_, ctau_;
  std::vector<std::int64_t> tracks_;
};

/// Why there is no result.
enum class Refusal {
  kSameTrack,    ///< Two daughters have a track in common.
  kNoVertex,     ///< The daughters are parallel, or the search for their common point does not settle.
  kNoMomentum,   ///< The track's momentum was not measured.
  kMassIsFixed,  ///< The mass has no error left to constrain.
  kUnreachable,  ///< The particle turns back before it gets there, or no state near it meets the constraint.
};

[[nodiscard]] std::string_view name_of(Refusal refusal);

/// A value, all of it finite, or the reason why there is none.
template <class T>
class Outcome {
 public:
  Outcome(T value) : content_(std::move(value)) {}
  Outcome(Refusal refusal) : content_(refusal) {}

  explicit operator bool() const { return content_.index() == 0; }
  [[nodiscard]] std::optional<Refusal> refusal() const {
    return *this ? std::nullopt : std::optional(std::get<Refusal>(content_));
  }
  /// Throws std::runtime_error, naming the refusal, if there is no value.
  const T& operator*() const {
    if (!*this) throw std::runtime_error("refused: " + std::string(name_of(*refusal())));
    return std::get<T>(content_);
  }
  const T* operator->() const { return &**this; }

 private:
  std::variant<T, Refusal> content_;
};

struct Separation {
  Measured distance;  ///< At the closest approach.
  double chi2;        ///< Of its being zero: two degrees of freedom from a vertex, one from a particle.
};

enum class Opening {
  kFree,
  kCollinear,  ///< Two daughters leave in one direction, as from a photon. That adds two degrees of freedom.
};

/// Builds and moves particles through a setup's field and material. The calls for one particle work in double
/// precision. Those for many work in single precision with a candidate in each SIMD lane, as a Selector does. Any
/// number of threads may share one. Arguments that make no sense throw std::invalid_argument.
class KfParticleFitter {
 public:
  /// Of the settings, the mass that the track fit assumed counts. Of the resources, `backend` and `instruction_set` do.
  explicit KfParticleFitter(const Setup& setup, const Settings& settings = {}, const Resources& resources = {});
  ~KfParticleFitter();
  KfParticleFitter(KfParticleFitter&& other) noexcept;
  KfParticleFitter& operator=(KfParticleFitter&& other) noexcept;

  /// The track as a particle of this mass, and of `units` elementary charges of the track's sign. Its errors grow where
  /// that particle scatters more than the fit assumed.
  [[nodiscard]] Outcome<KfParticle> from_track(const Track& track, double mass, int units = 1) const;

  /// The mother of two or more daughters, which may be mothers themselves.
  [[nodiscard]] Outcome<KfParticle> combine(std::span<const KfParticle> daughters,
                                            Opening opening = Opening::kFree) const;
  [[nodiscard]] Outcome<KfParticle> constrain_mass(const KfParticle& particle, double mass) const;
  /// The particle stays where it is; moved_to() gives it at the vertex.
  [[nodiscard]] Outcome<KfParticle> constrain_production(const KfParticle& particle, const Vertex& vertex) const;
  [[nodiscard]] Outcome<KfParticle> moved_to(const KfParticle& particle, double z) const;

  [[nodiscard]] Outcome<Separation> separation(const KfParticle& particle, const Vertex& vertex) const;
  [[nodiscard]] Outcome<Separation> separation(const KfParticle& a, const KfParticle& b) const;

  /// Many mothers at once. Each `daughters` consecutive entries of `indices` are one's daughters among `particles`.
  /// There may be up to eight.
  [[nodiscard]] std::vector<Outcome<KfParticle>> combine_each(std::span<const KfParticle> particles,
                                                              std::span<const std::size_t> indices,
                                                              std::size_t daughters,
                                                              Opening opening = Opening::kFree) const;
  [[nodiscard]] std::vector<Outcome<KfParticle>> constrain_each_mass(std::span<const KfParticle> particles,
                                                                     double mass) const;
  [[nodiscard]] std::vector<Outcome<KfParticle>> constrain_each_production(std::span<const KfParticle> particles,
                                                                           const Vertex& vertex) const;

 private:
  struct Engine;
  std::unique_ptr<const Engine> engine_;
};

}  // namespace fles
