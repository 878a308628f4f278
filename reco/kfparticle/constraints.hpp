#pragma once

#include "reco/kfparticle/particle_state.hpp"

// What is known of a mother beside its daughters: its mass, and where it was made.
namespace fles {

/// The mass is not linear in the momentum. Some rounds of the Kalman update find the nearest state with about that
/// mass, and then Newton's method, which converges faster near a threshold, makes it exact.
template <class T>
FLES_INLINE ParticleState<T> with_mass(const ParticleState<T>& free, const T& mass) {
  constexpr int kUpdates = 4;
  constexpr int kRounds = kUpdates + 3;
  constexpr float kRounding = 1e-5F;  // Of a sum, against the size of its terms.
  const Symmetric<T, 7>& covariance = free.estimate.covariance;
  ParticleState<T> particle = free;
  for (int round = 0; round < kRounds; ++round) {
    const FourMomentum<T> p = particle.momentum();
    const Matrix<T, 1, 4> gradient = p.mass2_gradient();
    const Tuple<T, 7> with_miss = block<7, 4>(covariance, 0, kMomentum) * transposed(gradient);
    const T variance = (gradient * block<4, 1>(with_miss, kMomentum, 0))(0);
    if (round >= kUpdates) {
      particle.estimate.state = particle.estimate.state + with_miss * ((mass * mass - p.mass2()) / variance);
      continue;
    }
    const T miss =
        p.mass2() - mass * mass + sum_of<4>([&](int i) {
          return gradient(0, i) * (free.estimate.state(kMomentum + i) - particle.estimate.state(kMomentum + i));
        });
    const T terms = sum_of<4>([&](int i) { return square(gradient(0, i)) * covariance(kMomentum + i, kMomentum + i); });
    if (round == 0) particle.require(variance > kRounding * terms, kMassIsFixed);
    particle.estimate = free.estimate;
    particle.chi2 = free.chi2 + particle.estimate.template correct<1>({{miss}}, {{1.0F / variance}}, with_miss);
  }
  particle.ndf = free.ndf + 1.0F;
  const FourMomentum<T> p = particle.momentum();
  particle.require(abs(p.mass2() - mass * mass) < kRounding * (p.pt2() + mass * mass), kUnreachable);
  particle.require_soundness(kUnreachable);
  return particle;
}

template <class T>
struct alignas(kRecordAlignment<T>) Point {
  Vec3<T> position;
  Symmetric<T, 3> covariance;
  Vec3<T> unused;

  /// How the miss of a line with this slope, at the point's z, depends on the point.
  FLES_INLINE static Matrix<T, 2, 3> miss_gradient(const Vec2<T>& slope) {
    return {{-1.0F, 0.0F, slope.x, 0.0F, -1.0F, slope.y}};
  }
};

/// The shortest distance to a line with this slope, from a point that it misses by `miss` at the point's z.
template <class T>
FLES_INLINE T distance_across(const Vec2<T>& miss, const Vec2<T>& slope) {
  return sqrt(larger<T>(dot(miss, miss) - square(dot(miss, slope)) / (1.0F + dot(slope, slope)), 0.0F));
}

template <class T>
struct alignas(kRecordAlignment<T>) Produced {
  ParticleState<T> particle;
  T chi2;    ///< What the constraint adds.
  T impact;  ///< How far the particle missed the point before.
  T length, length_error, ctau, ctau_error;
  Vec2<T> slope;  ///< At the point's z, before the constraint.
};

/// The production vertex constraint. The state stays at the decay, and is made to have come from `origin`.
template <class L, class T = typename L::Real>
FLES_INLINE Produced<T> produced_at(const VolumeView& volume, const ParticleState<T>& free, const Point<T>& origin) {
  const ParametersAtState<L> start(volume, free);
  const Transfer<T> way = transfer<L>(volume, start.parameters, origin.position.z);
  const Vec2<T> miss = way.position - Vec2<T>{origin.position.x, origin.position.y};
  const Matrix<T, 2, 7> per_particle =
      block<2, 7>(start.gradient, 0, 0) + block<2, 3>(way.gain(), 0, 0) * block<3, 7>(start.gradient, kTx, 0);
  const Matrix<T, 2, 3> per_origin = Point<T>::miss_gradient(way.slope);
  const Matrix<T, 2, 7> with_particle = per_particle * free.estimate.covariance;
  const Matrix<T, 2, 3> with_origin = per_origin * origin.covariance;
  const Sym2<T> covariance =
      corner(symmetric_product(with_particle, per_particle) + symmetric_product(with_origin, per_origin)) +
      corner(material_on_the_way(volume, start.parameters, way, origin.position.z).scattering);

  // The origin's z joins the state, as the decay length depends on it.
  constexpr int kOrigin = 7;
  Gaussian<T, 8> both{
      Tuple<T, 8>::of([&](int i, int) { return i < kOrigin ? free.estimate.state(i) : origin.position.z; }),
      Symmetric<T, 8>::of([&](int i, int j) {
        return i < kOrigin ? free.estimate.covariance(i, j) : j < kOrigin ? T(0.0F) : origin.covariance(2, 2);
      })};
  Produced<T> made;
  made.chi2 = both.correct(dense(miss), dense(inverse(covariance)), Matrix<T, 8, 2>::of([&](int i, int j) {
                             return i < kOrigin ? with_particle(j, i) : with_origin(j, 2);
                           }));
  made.impact = distance_across(miss, way.slope);
  made.particle = {
      {block<7, 1>(both.state, 0, 0), Symmetric<T, 7>::of([&](int i, int j) { return both.covariance(i, j); })},
      free.charge,
      free.chi2 + made.chi2,
      free.ndf + 2.0F,
      free.status,
      0.0F};

  const T per_decay_z = path_factor(start.parameters.slope);
  const T per_origin_z = 0.0F - path_factor(way.slope);
  made.length = per_decay_z * (both.state(2) - start.parameters.z) +
                per_origin_z * (both.state(kOrigin) - origin.position.z) - way.path;

  // ctau = length * m / p
  const FourMomentum<T> p = made.particle.momentum();
  const T per_p2 = 1.0F / p.p2();
  const T ratio = sqrt(larger<T>(p.mass2(), 1e-12F) * per_p2);
  const Matrix<T, 1, 4> m = p.mass2_gradient() * (0.5F * per_p2 / ratio * made.length);
  made.ctau = made.length * ratio;
  const T fall = made.ctau * per_p2;
  const T none = 0.0F;
  const Symmetric<T, 2> errors = transformed(
      both.covariance, Matrix<T, 2, 8>{{none, none, per_decay_z, none, none, none, none, per_origin_z,  //
                                        none, none, per_decay_z * ratio, m(0, 0) - fall * p.x, m(0, 1) - fall * p.y,
                                        m(0, 2) - fall * p.z, m(0, 3), per_origin_z * ratio}});
  made.length_error = sqrt(larger<T>(errors(0, 0), 0.0F));
  made.ctau_error = sqrt(larger<T>(errors(1, 1), 0.0F));
  made.slope = way.slope;
  made.particle.require(way.arrived() && is_positive(covariance) && made.ctau_error + abs(made.ctau) < 1e30F,
                        kUnreachable);
  made.particle.require_soundness(kUnreachable);
  return made;
}

}  // namespace fles
