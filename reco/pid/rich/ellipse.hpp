#pragma once

#include "reco/math/dense.hpp"

namespace fles::rich {

/// The points (u, v) around the centre with (1 - plus) u^2 + (1 + plus) v^2 - 2 cross u v = size^2. The length of
/// (plus, cross) is about (a - b) / size, and its angle is twice that of the longer axis.
template <class T>
struct Ellipse {
  T x, y, size, plus, cross;
};

inline constexpr int kCircleParameters = 3;
inline constexpr int kEllipseParameters = kFields<Ellipse>;
using EllipseMatrix = Symmetric<float, kEllipseParameters>;
using EllipseTuple = std::array<float, kEllipseParameters>;

/// Solves equations in the first kSize parameters whose matrix is positive. Another matrix gives no finite solution, or
/// a wild one.
template <int kSize>
class Solver {
 public:
  explicit Solver(const EllipseMatrix& matrix) {
    FLES_UNROLL
    for (int i = 0; i < kSize; ++i) {
      std::array<float, kSize> scaled{};
      FLES_UNROLL
      for (int j = 0; j <= i; ++j) {
        scaled[j] = matrix(i, j);
        FLES_UNROLL
        for (int k = 0; k < j; ++k) scaled[j] -= scaled[k] * factors_(j, k);
        factors_(i, j) = j < i ? scaled[j] * factors_(j, j) : 1.0F / scaled[j];
      }
    }
  }

  /// The other parameters come out as zero.
  [[nodiscard]] EllipseTuple solve(const EllipseTuple& right) const {
    EllipseTuple result{};
    FLES_UNROLL
    for (int i = 0; i < kSize; ++i) {
      result[i] = right[i];
      FLES_UNROLL
      for (int k = 0; k < i; ++k) result[i] -= factors_(i, k) * result[k];
    }
    FLES_UNROLL
    for (int i = kSize - 1; i >= 0; --i) {
      result[i] *= factors_(i, i);
      FLES_UNROLL
      for (int k = i + 1; k < kSize; ++k) result[i] -= factors_(k, i) * result[k];
    }
    return result;
  }

  [[nodiscard]] EllipseMatrix inverse() const {
    EllipseMatrix result{};
    for (int i = 0; i < kSize; ++i) {
      EllipseTuple unit{};
      unit[i] = 1;
      const EllipseTuple column = solve(unit);
      for (int j = 0; j <= i; ++j) result(i, j) = column[j];
    }
    return result;
  }

 private:
  Symmetric<float, kSize> factors_{};  ///< Of L D transpose(L): L below the diagonal, and the inverse of D on it.
};

struct Axes {
  float a, b;
  float phi;  ///< From -pi/2 to pi/2.
};

[[nodiscard]] inline Axes axes_of(const Ellipse<float>& ellipse) {
  const float flattening = sqrt(square(ellipse.plus) + square(ellipse.cross));
  // Libraries differ in the last bit of an arctangent. So the angle is halved until a short series is exact.
  const float along = flattening + ellipse.plus;
  float tangent = ellipse.plus >= 0 ? ellipse.cross : flattening - ellipse.plus;
  float adjacent = ellipse.plus >= 0 ? along : abs(ellipse.cross);
  if (ellipse.plus < 0 && ellipse.cross < 0) tangent = -tangent;
  for (int halving = 0; halving < 4; ++halving) adjacent += sqrt(square(adjacent) + square(tangent));
  tangent = adjacent > 0 ? tangent / adjacent : 0;
  const float phi = 16 * tangent * (1 - square(tangent) * (1.0F / 3 - square(tangent) / 5));
  return {ellipse.size / sqrt(1 - flattening), ellipse.size / sqrt(1 + flattening), phi};
}

}  // namespace fles::rich
