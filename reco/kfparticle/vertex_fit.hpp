#pragma once

#include "reco/kfparticle/particle_state.hpp"
#include "reco/menu.hpp"

// The mother of any number of daughters. They are moved to one plane near the decay, where each is a line. The vertex
// is the weighted mean of those lines, at the z where they agree best, so it needs no huge prior. Each daughter's
// momentum then follows its position to the vertex, and the mother is their sum.
namespace fles {

template <class T>
struct alignas(kRecordAlignment<T>) Mother {
  ParticleState<T> particle;
  std::array<Tuple<T, 4>, kMaxDaughters> daughters;  ///< The fitted momenta of the first ones.
};

struct Topology {
  int daughters;
  bool collinear;  ///< They must then be two.
  /// Unless it is negative, the second of two daughters is the mother itself, and what the first lacks of that is a
  /// neutral particle with this mass.
  float missing_mass = -1;
};

/// A daughter on the plane. Its kinematic_part() depends on where its position truly is.
template <class T>
struct DaughterOnPlane {
  Vec2<T> position, slope, bend;
  Sym2<T> weight;
  Tuple<T, 4> kinematics;
  Matrix<T, 4, 2> per_position;
  Symmetric<T, 4> rest;  ///< What the position leaves unknown of the kinematics.
  Matrix<T, 4, 3> per_shift;
};

template <class L>
class VertexFit {
 public:
  using T = typename L::Real;
  using Mask = typename L::Mask;

  /// `daughter(i)` gives a TrackParameters. The search starts at `z`. `on_plane` is room for all.
  template <class DaughterAt>
  FLES_INLINE static Mother<T> run(const VolumeView& volume, Topology topology, const DaughterAt& daughter, T z,
                                   DaughterOnPlane<T>* on_plane) {
    constexpr int kMostRounds = 8;
    // Over this share of the tracker's length, or this share of the vertex's error, daughters are straight enough.
    constexpr float kNear = 0.003F;
    constexpr float kNearInErrors = 0.3F;
    constexpr float kLongestStep = 0.15F;
    VertexFit fit(topology, on_plane);
    // Where only some lanes need another round, the others repeat theirs and get the same bits.
    for (int round = 1;; ++round) {
      fit.charge_ = 0.0F;
      fit.usable_ = Mask(true);
      for (int i = 0; i < topology.daughters; ++i) fit.place(i, volume, daughter(i), z);
      fit.solve(volume);
      const T& dz = fit.shift_(2);
      const Mask usable = fit.usable_ && fit.errors_(2, 2) < square(0.5F * volume.length);
      const Mask far =
          usable && dz * dz > larger<T>(square(kNear * volume.length), square(kNearInErrors) * fit.errors_(2, 2));
      if (round == kMostRounds || !any(far)) return fit.mother(z, usable && !far);
      z = select(far, z + clamped<T>(dz, -kLongestStep * volume.length, kLongestStep * volume.length), z);
    }
  }

 private:
  FLES_INLINE VertexFit(Topology topology, DaughterOnPlane<T>* on_plane)
      : count_(topology.daughters),
        collinear_(topology.collinear),
        missing_mass_(topology.missing_mass),
        daughters_(on_plane) {}

  FLES_INLINE void place(int i, const VolumeView& volume, const TrackParameters<T>& daughter, const T& z) {
    const Transfer<T> way = transfer<L>(volume, daughter, z);
    const TrackParameters<T> parameters = moved(volume, daughter, way, z);
    const Matrix<T, 4, 2> with_position = block<4, 2>(parameters.covariance, kTx, 0);
    DaughterOnPlane<T>& placed = daughters_[i];
    placed.position = parameters.position;
    placed.slope = parameters.slope;
    placed.bend = bend(heading_of(parameters.slope), way.field) * (parameters.charge * parameters.inverse_p);
    placed.weight = inverse(corner(parameters.covariance));
    placed.kinematics = kinematic_part(parameters);
    placed.per_position = with_position * dense(placed.weight);
    placed.rest = Symmetric<T, 4>::of([&](int a, int b) { return parameters.covariance(kTx + a, kTx + b); }) -
                  symmetric_product(placed.per_position, with_position);
    usable_ = usable_ && way.arrived() && is_positive(corner(parameters.covariance));
    if (i == 0 || missing_mass_ < 0) charge_ = charge_ + parameters.charge;
  }

  /// The vertex is `mean_ + (shift x, shift y) + mean_slope_ * shift z`. So chosen, the shifts are independent.
  FLES_INLINE void solve(const VolumeView& volume) {
    // Differences from the first daughter keep the digits that tell near-parallel daughters apart.
    const DaughterOnPlane<T>& first = daughters_[0];
    Sym2<T> weight = first.weight;
    Vec2<T> position{0.0F, 0.0F};
    Vec2<T> slope{0.0F, 0.0F};
    for (int i = 1; i < count_; ++i) {
      weight = weight + daughters_[i].weight;
      position = position + daughters_[i].weight * (daughters_[i].position - first.position);
      slope = slope + daughters_[i].weight * (daughters_[i].slope - first.slope);
    }
    const Sym2<T> covariance = inverse(weight);
    mean_ = first.position + covariance * position;
    mean_slope_ = first.slope + covariance * slope;

    // Collinear daughters cannot tell z by their positions, so it gets a loose prior until their directions do.
    constexpr float kLoose = 0.1F;
    T z_weight = collinear_ ? 1 / square(kLoose * volume.length) : 1e-20F;
    T z_sum = 0.0F;
    for (int i = 0; i < count_; ++i) {
      const Vec2<T> apart = daughters_[i].slope - mean_slope_;
      z_weight = z_weight + dot(apart, daughters_[i].weight * apart);
      z_sum = z_sum + dot(apart, daughters_[i].weight * (mean_ - daughters_[i].position));
    }
    const T none = 0.0F;
    errors_ = {{covariance.xx, covariance.xy, covariance.yy, none, none, 1.0F / z_weight}};
    shift_ = {{none, none, z_sum * errors_(2, 2)}};

    chi2_ = 0.0F;
    for (int i = 0; i < count_; ++i) {
      DaughterOnPlane<T>& placed = daughters_[i];
      const Vec2<T> apart = mean_slope_ - placed.slope;
      const Vec2<T> miss = mean_ - placed.position + apart * shift_(2);
      chi2_ = chi2_ + dot(miss, placed.weight * miss);
      const Tuple<T, 4> per_z =
          placed.per_position * dense(apart) + Tuple<T, 4>{{placed.bend.x, placed.bend.y, none, none}};
      placed.per_shift =
          Matrix<T, 4, 3>::of([&](int a, int b) { return b < 2 ? placed.per_position(a, b) : per_z(a); });
      placed.kinematics = placed.kinematics + placed.per_position * dense(mean_ - placed.position);
    }
    if (collinear_) close_opening();
  }

  /// Makes the two slopes equal. mother() takes what that gains off the covariance.
  FLES_INLINE void close_opening() {
    const DaughterOnPlane<T>& a = daughters_[0];
    const DaughterOnPlane<T>& b = daughters_[1];
    const auto per_shift = Matrix<T, 2, 3>::of([&](int i, int j) { return a.per_shift(i, j) - b.per_shift(i, j); });
    const Tuple<T, 2> opening =
        Tuple<T, 2>::of([&](int i, int) { return a.kinematics(i) - b.kinematics(i); }) + per_shift * shift_;
    const Sym2<T> covariance = corner(a.rest) + corner(b.rest) + corner(transformed(errors_, per_shift));
    usable_ = usable_ && is_positive(covariance);
    opening_weight_ = dense(inverse(covariance));
    shift_with_opening_ = transposed(per_shift * errors_);
    const Tuple<T, 2> pull = transposed(transposed(opening) * opening_weight_);
    chi2_ = chi2_ + (transposed(opening) * pull)(0);
    shift_ = shift_ + shift_with_opening_ * (pull * T(-1.0F));
    for (int i = 0; i < 2; ++i)
      daughters_[i].kinematics = daughters_[i].kinematics + with_opening(i) * (pull * T(-1.0F));
  }

  /// The covariance of what the position leaves unknown of a daughter, with the opening.
  [[nodiscard]] FLES_INLINE Matrix<T, 4, 2> with_opening(int i) const {
    return block<4, 2>(daughters_[i].rest, 0, 0) * T(i == 0 ? 1.0F : -1.0F);
  }

  [[nodiscard]] FLES_INLINE Kinematics<T> at_vertex(int i) const {
    return Kinematics<T>(daughters_[i].kinematics + daughters_[i].per_shift * shift_);
  }

  /// Gives the mother's own track the momentum of the neutral daughter, and both tracks the gradient of what they add
  /// to the mother. Her three-momentum is her track's, and her energy that of the daughters.
  FLES_INLINE void turn_into_missing(int i, Kinematics<T>& fitted) const {
    const auto charged = same_bytes<FourMomentum<T>>(at_vertex(0).momentum);
    const auto whole = same_bytes<FourMomentum<T>>(at_vertex(1).momentum);
    FourMomentum<T> neutral{whole.x - charged.x, whole.y - charged.y, whole.z - charged.z, 0.0F};
    const T energy = sqrt(neutral.p2() + square(missing_mass_));
    neutral.minus =
        select(neutral.z > 0.0F, (neutral.pt2() + square(missing_mass_)) / (energy + neutral.z), energy - neutral.z);
    const Matrix<T, 1, 4> minus_gradient =
        Matrix<T, 1, 4>{{neutral.x, neutral.y, 0.0F - neutral.minus, 0.0F}} * (1.0F / energy) * fitted.gradient;
    fitted.gradient = Matrix<T, 4, 4>::of([&](int a, int b) {
      if (a < 3) return i == 0 ? T(0.0F) : fitted.gradient(a, b);
      return i == 0 ? fitted.gradient(a, b) - minus_gradient(0, b) : minus_gradient(0, b);
    });
    if (i == 1) fitted.momentum = same_bytes<Tuple<T, 4>>(neutral);
  }

  [[nodiscard]] FLES_INLINE Mother<T> mother(const T& z, Mask found) const {
    Mother<T> made{};
    auto momentum = Tuple<T, 4>::zero();
    auto momentum_per_shift = Matrix<T, 4, 3>::zero();
    auto momentum_with_opening = Matrix<T, 4, 2>::zero();
    auto rest = Symmetric<T, 4>::zero();
    for (int i = 0; i < count_; ++i) {
      const DaughterOnPlane<T>& placed = daughters_[i];
      Kinematics<T> fitted = at_vertex(i);
      found = found && fitted.momentum(2) > 0.0F;
      if (missing_mass_ >= 0) turn_into_missing(i, fitted);
      momentum = momentum + fitted.momentum;
      momentum_per_shift = momentum_per_shift + fitted.gradient * placed.per_shift;
      rest = rest + transformed(placed.rest, fitted.gradient);
      if (collinear_) momentum_with_opening = momentum_with_opening + fitted.gradient * with_opening(i);
      if (i < static_cast<int>(kMaxDaughters)) made.daughters[i] = fitted.momentum;
    }

    const auto per_shift = Matrix<T, 7, 3>::of([&](int i, int j) {
      if (i >= kMomentum) return momentum_per_shift(i - kMomentum, j);
      return i < 2 && j == 2 ? dense(mean_slope_)(i) : T(i == j ? 1.0F : 0.0F);
    });
    const Symmetric<T, 7> from_vertex = transformed(errors_, per_shift);
    const Vec2<T> position = mean_ + Vec2<T>{shift_(0), shift_(1)} + mean_slope_ * shift_(2);
    Gaussian<T, 7> estimate{
        {{position.x, position.y, z + shift_(2), momentum(0), momentum(1), momentum(2), momentum(3)}},
        Symmetric<T, 7>::of([&](int i, int j) {
          return j >= kMomentum ? from_vertex(i, j) + rest(i - kMomentum, j - kMomentum) : from_vertex(i, j);
        })};
    if (collinear_) {
      const Matrix<T, 7, 2> with_opening = per_shift * shift_with_opening_ + Matrix<T, 7, 2>::of([&](int i, int j) {
                                             return i >= kMomentum ? momentum_with_opening(i - kMomentum, j) : T(0.0F);
                                           });
      estimate.covariance = estimate.covariance - transformed(opening_weight_, with_opening);
    }
    made.particle = {estimate, charge_, chi2_, static_cast<float>(2 * count_ - (collinear_ ? 1 : 3)), kFitted, 0.0F};
    made.particle.require(found, kNoVertex);
    made.particle.require_soundness(kNoVertex);
    return made;
  }

  int count_;
  bool collinear_;
  float missing_mass_;
  DaughterOnPlane<T>* daughters_;
  Mask usable_;
  T charge_, chi2_;
  Vec2<T> mean_, mean_slope_;
  Tuple<T, 3> shift_;
  Symmetric<T, 3> errors_;
  Symmetric<T, 2> opening_weight_ = Symmetric<T, 2>::zero();
  Matrix<T, 3, 2> shift_with_opening_ = Matrix<T, 3, 2>::zero();
};

}  // namespace fles
