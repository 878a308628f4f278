#pragma once

#include <array>

#include "reco/math/matrix.hpp"

// Small matrices of any size, for states with more components than can be named one by one.
namespace fles {

template <class T, int kRows, int kColumns>
struct Matrix {
  std::array<T, kRows * kColumns> cells;

  FLES_INLINE T& operator()(int row, int column = 0) { return cells[row * kColumns + column]; }
  FLES_INLINE const T& operator()(int row, int column = 0) const { return cells[row * kColumns + column]; }

  /// Each cell is `cell(row, column)`.
  template <class Cell>
  FLES_INLINE static Matrix of(const Cell& cell) {
    Matrix made;
    FLES_UNROLL
    for (int i = 0; i < kRows * kColumns; ++i) made.cells[i] = cell(i / kColumns, i % kColumns);
    return made;
  }
  FLES_INLINE static Matrix zero() {
    return of([](int, int) { return T(0.0F); });
  }

  friend FLES_INLINE Matrix operator+(const Matrix& a, const Matrix& b) {
    return of([&](int i, int j) { return a(i, j) + b(i, j); });
  }
  friend FLES_INLINE Matrix operator*(const Matrix& a, const T& factor) {
    return of([&](int i, int j) { return a(i, j) * factor; });
  }
};

template <class T, int kSize>
using Tuple = Matrix<T, kSize, 1>;

/// It holds the lower triangle, row by row.
template <class T, int kSize>
struct Symmetric {
  std::array<T, kSize*(kSize + 1) / 2> cells;

  FLES_INLINE static constexpr int place(int a, int b) { return a < b ? b * (b + 1) / 2 + a : a * (a + 1) / 2 + b; }
  FLES_INLINE T& operator()(int a, int b) { return cells[place(a, b)]; }
  FLES_INLINE const T& operator()(int a, int b) const { return cells[place(a, b)]; }

  /// `cell(row, column)` is asked for the lower triangle only.
  template <class Cell>
  FLES_INLINE static Symmetric of(const Cell& cell) {
    Symmetric made;
    FLES_UNROLL
    for (int i = 0; i < kSize; ++i) {
      FLES_UNROLL
      for (int j = 0; j <= i; ++j) made(i, j) = cell(i, j);
    }
    return made;
  }
  FLES_INLINE static Symmetric zero() {
    return of([](int, int) { return T(0.0F); });
  }

  friend FLES_INLINE Symmetric operator+(const Symmetric& a, const Symmetric& b) {
    return of([&](int i, int j) { return a(i, j) + b(i, j); });
  }
  friend FLES_INLINE Symmetric operator-(const Symmetric& a, const Symmetric& b) {
    return of([&](int i, int j) { return a(i, j) - b(i, j); });
  }
};

/// `term(0) + term(1) + ...`, in that order.
template <int kTerms, class Term>
FLES_INLINE auto sum_of(const Term& term) {
  auto sum = term(0);
  FLES_UNROLL
  for (int k = 1; k < kTerms; ++k) sum = sum + term(k);
  return sum;
}

template <class T, int kRows, int kInner, int kColumns>
FLES_INLINE auto operator*(const Matrix<T, kRows, kInner>& a, const Matrix<T, kInner, kColumns>& b) {
  return Matrix<T, kRows, kColumns>::of(
      [&](int i, int j) { return sum_of<kInner>([&](int k) { return a(i, k) * b(k, j); }); });
}

/// The part of a matrix of either kind that starts at (`row`, `column`).
template <int kRows, int kColumns, class Whole>
FLES_INLINE auto block(const Whole& whole, int row, int column) {
  using T = std::remove_cvref_t<decltype(whole(0, 0))>;
  return Matrix<T, kRows, kColumns>::of([&](int i, int j) { return whole(row + i, column + j); });
}

template <class T, int kRows, int kSize>
FLES_INLINE Matrix<T, kRows, kSize> operator*(const Matrix<T, kRows, kSize>& a, const Symmetric<T, kSize>& b) {
  return a * block<kSize, kSize>(b, 0, 0);
}

template <class T, int kRows, int kColumns>
FLES_INLINE Matrix<T, kColumns, kRows> transposed(const Matrix<T, kRows, kColumns>& a) {
  return Matrix<T, kColumns, kRows>::of([&](int i, int j) { return a(j, i); });
}

/// a * transpose(b), where that is known to be symmetric.
template <class T, int kRows, int kInner>
FLES_INLINE Symmetric<T, kRows> symmetric_product(const Matrix<T, kRows, kInner>& a,
                                                  const Matrix<T, kRows, kInner>& b) {
  return Symmetric<T, kRows>::of(
      [&](int i, int j) { return sum_of<kInner>([&](int k) { return a(i, k) * b(j, k); }); });
}

/// a * covariance * transpose(a)
template <class T, int kRows, int kSize>
FLES_INLINE Symmetric<T, kRows> transformed(const Symmetric<T, kSize>& covariance, const Matrix<T, kRows, kSize>& a) {
  return symmetric_product(a * covariance, a);
}

template <class T>
FLES_INLINE Symmetric<T, 2> dense(const Sym2<T>& a) {
  return {{a.xx, a.xy, a.yy}};
}
template <class T>
FLES_INLINE Tuple<T, 2> dense(const Vec2<T>& a) {
  return {{a.x, a.y}};
}

/// The covariance of the first two components.
template <class T, int kSize>
FLES_INLINE Sym2<T> corner(const Symmetric<T, kSize>& a) {
  return {a(0, 0), a(1, 0), a(1, 1)};
}

template <class T>
FLES_INLINE auto is_positive(const Sym2<T>& a) {
  return a.xx > 0.0F && determinant(a) > 0.0F;
}

template <class T, int kSize>
struct Gaussian {
  Tuple<T, kSize> state;
  Symmetric<T, kSize> covariance;

  /// The Kalman update that brings a `miss` to zero. `weight` is the inverse of the miss's covariance, and `with_miss`
  /// that of the state with it. Returns the chi2.
  template <int kMisses>
  FLES_INLINE T correct(const Tuple<T, kMisses>& miss, const Symmetric<T, kMisses>& weight,
                        const Matrix<T, kSize, kMisses>& with_miss) {
    const Matrix<T, kSize, kMisses> gain = with_miss * weight;
    state = state + gain * (miss * T(-1.0F));
    covariance = covariance - symmetric_product(gain, with_miss);
    return transformed(weight, transposed(miss))(0, 0);
  }

  /// Whether all of it is finite, and no variance is negative beyond rounding.
  [[nodiscard]] FLES_INLINE auto is_sound() const {
    constexpr float kHuge = 1e30F;
    T size = 0.0F;
    T least = 0.0F;
    for (const T& cell : state.cells) size = size + abs(cell);
    for (const T& cell : covariance.cells) size = size + abs(cell);
    for (int i = 0; i < kSize; ++i) least = smaller(least, covariance(i, i));
    return size < kHuge && least > -1e-12F;
  }
};

}  // namespace fles
