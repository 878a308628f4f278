#pragma once

#include "reco/kfparticle/particle_state.hpp"

// The mother of any number of daughters. They are moved to one plane near the decay, where each is a line. The vertex
// is the weighted mean of those lines, at the z where they agree best, so it needs no huge prior. Each daughter's
// momentum then follows its position to the vertex, and the mother is their sum.
namespace fles {

template <class T>
struct alignas(kRecordAlignment<T>) Mother {
  ParticleState<T> body;
  Tuple<T, 4> first_daughter;  ///< Its fitted momentum.
};

/// A daughter on the plane. Its kinematic_part() depends on where its position truly is.
template <class T>
struct Leg {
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

  /// `daughter(i)` gives a TrackParameters. The search starts at `z`. Collinear daughters must be two. `legs` is room
  /// for `count`.
  template <class DaughterAt>
  FLES_INLINE static Mother<T> run(const VolumeView& volume, int count, const DaughterAt& daughter, T z, bool collinear,
                                   Leg<T>* legs) {
    constexpr int kMostRounds = 8;
    // Over this share of the tracker's length, or this share of the vertex's error, daughters are straight enough.
    constexpr float kNear = 0.003F;
    constexpr float kNearInErrors = 0.3F;
    constexpr float kLongestStep = 0.15F;
    VertexFit fit(count, collinear, legs);
    // Where only some lanes need another round, the others repeat theirs and get the same bits.
    for (int round = 1;; ++round) {
      fit.charge_ = 0.0F;
      fit.usable_ = Mask(true);
      for (int i = 0; i < count; ++i) fit.place(i, volume, daughter(i), z);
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
  FLES_INLINE VertexFit(int count, bool collinear, Leg<T>* legs) : count_(count), collinear_(collinear), legs_(legs) {}

  FLES_INLINE void place(int i, const VolumeView& volume, const TrackParameters<T>& daughter, const T& z) {
    const Transfer<T> way = transfer<L>(volume, daughter, z);
    const TrackParameters<T> flight = moved(volume, daughter, way, z);
    const Matrix<T, 4, 2> with_position = block<4, 2>(flight.covariance, kTx, 0);
    Leg<T>& leg = legs_[i];
    leg.position = flight.position;
    leg.slope = flight.slope;
    leg.bend = bend(heading_of(flight.slope), way.field) * (flight.charge * flight.inverse_p);
    leg.weight = inverse(corner(flight.covariance));
    leg.kinematics = kinematic_part(flight);
    leg.per_position = with_position * dense(leg.weight);
    leg.rest = Symmetric<T, 4>::of([&](int a, int b) { return flight.covariance(kTx + a, kTx + b); }) -
               symmetric_product(leg.per_position, with_position);
    usable_ = usable_ && way.arrived() && is_positive(corner(flight.covariance));
    charge_ = charge_ + flight.charge;
  }

  /// The vertex is `mean_ + (shift x, shift y) + mean_slope_ * shift z`. So chosen, the shifts are independent.
  FLES_INLINE void solve(const VolumeView& volume) {
    // Differences from the first daughter keep the digits that tell near-parallel daughters apart.
    const Leg<T>& first = legs_[0];
    Sym2<T> weight = first.weight;
    Vec2<T> position{0.0F, 0.0F};
    Vec2<T> slope{0.0F, 0.0F};
    for (int i = 1; i < count_; ++i) {
      weight = weight + legs_[i].weight;
      position = position + legs_[i].weight * (legs_[i].position - first.position);
      slope = slope + legs_[i].weight * (legs_[i].slope - first.slope);
    }
    const Sym2<T> covariance = inverse(weight);
    mean_ = first.position + covariance * position;
    mean_slope_ = first.slope + covariance * slope;

    // Collinear daughters cannot tell z by their positions, so it gets a loose prior until their directions do.
    constexpr float kLoose = 0.1F;
    T z_weight = collinear_ ? 1 / square(kLoose * volume.length) : 1e-20F;
    T z_sum = 0.0F;
    for (int i = 0; i < count_; ++i) {
      const Vec2<T> apart = legs_[i].slope - mean_slope_;
      z_weight = z_weight + dot(apart, legs_[i].weight * apart);
      z_sum = z_sum + dot(apart, legs_[i].weight * (mean_ - legs_[i].position));
    }
    const T none = 0.0F;
    errors_ = {{covariance.xx, covariance.xy, covariance.yy, none, none, 1.0F / z_weight}};
    shift_ = {{none, none, z_sum * errors_(2, 2)}};

    chi2_ = 0.0F;
    for (int i = 0; i < count_; ++i) {
      Leg<T>& leg = legs_[i];
      const Vec2<T> apart = mean_slope_ - leg.slope;
      const Vec2<T> miss = mean_ - leg.position + apart * shift_(2);
      chi2_ = chi2_ + dot(miss, leg.weight * miss);
      const Tuple<T, 4> per_z = leg.per_position * dense(apart) + Tuple<T, 4>{{leg.bend.x, leg.bend.y, none, none}};
      leg.per_shift = Matrix<T, 4, 3>::of([&](int a, int b) { return b < 2 ? leg.per_position(a, b) : per_z(a); });
      leg.kinematics = leg.kinematics + leg.per_position * dense(mean_ - leg.position);
    }
    if (collinear_) close_opening();
  }

  /// Makes the two slopes equal. mother() takes what that gains off the covariance.
  FLES_INLINE void close_opening() {
    const Leg<T>& a = legs_[0];
    const Leg<T>& b = legs_[1];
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
    for (int i = 0; i < 2; ++i) legs_[i].kinematics = legs_[i].kinematics + with_opening(i) * (pull * T(-1.0F));
  }

  /// The covariance of what the position leaves unknown of a daughter, with the opening.
  [[nodiscard]] FLES_INLINE Matrix<T, 4, 2> with_opening(int i) const {
    return block<4, 2>(legs_[i].rest, 0, 0) * T(i == 0 ? 1.0F : -1.0F);
  }

  [[nodiscard]] FLES_INLINE Mother<T> mother(const T& z, Mask found) const {
    Mother<T> made{};
    auto momentum = Tuple<T, 4>::zero();
    auto momentum_per_shift = Matrix<T, 4, 3>::zero();
    auto momentum_with_opening = Matrix<T, 4, 2>::zero();
    auto rest = Symmetric<T, 4>::zero();
    for (int i = 0; i < count_; ++i) {
      const Leg<T>& leg = legs_[i];
      const Kinematics<T> fitted(leg.kinematics + leg.per_shift * shift_);
      found = found && fitted.momentum(2) > 0.0F;
      momentum = momentum + fitted.momentum;
      momentum_per_shift = momentum_per_shift + fitted.gradient * leg.per_shift;
      rest = rest + transformed(leg.rest, fitted.gradient);
      if (collinear_) momentum_with_opening = momentum_with_opening + fitted.gradient * with_opening(i);
      if (i == 0) made.first_daughter = fitted.momentum;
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
    made.body = {estimate, charge_, chi2_, static_cast<float>(2 * count_ - (collinear_ ? 1 : 3)), kFitted, 0.0F};
    made.body.require(found, kNoVertex);
    made.body.require_soundness(kNoVertex);
    return made;
  }

  int count_;
  bool collinear_;
  Leg<T>* legs_;
  Mask usable_;
  T charge_, chi2_;
  Vec2<T> mean_, mean_slope_;
  Tuple<T, 3> shift_;
  Symmetric<T, 3> errors_;
  Symmetric<T, 2> opening_weight_ = Symmetric<T, 2>::zero();
  Matrix<T, 3, 2> shift_with_opening_ = Matrix<T, 3, 2>::zero();
};

}  // namespace fles
