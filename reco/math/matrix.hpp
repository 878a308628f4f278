#pragma once

#include "reco/math/lanes.hpp"

// Vectors and matrices in the (x, y) plane. Members are named, so they stay in registers on every back end.
namespace fles {

template <class T>
struct Vec2 {
  FLES_SPLITTABLE T x, y;

  friend FLES_INLINE Vec2 operator+(const Vec2& a, const Vec2& b) { return {a.x + b.x, a.y + b.y}; }
  friend FLES_INLINE Vec2 operator-(const Vec2& a, const Vec2& b) { return {a.x - b.x, a.y - b.y}; }
  friend FLES_INLINE Vec2 operator*(const Vec2& a, const T& s) { return {a.x * s, a.y * s}; }
};

template <class T>
struct Vec3 {
  FLES_SPLITTABLE T x, y, z;

  friend FLES_INLINE Vec3 operator+(const Vec3& a, const Vec3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  friend FLES_INLINE Vec3 operator-(const Vec3& a, const Vec3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  friend FLES_INLINE Vec3 operator*(const Vec3& a, const T& s) { return {a.x * s, a.y * s, a.z * s}; }
};

/// A symmetric matrix.
template <class T>
struct Sym2 {
  FLES_SPLITTABLE T xx, xy, yy;

  friend FLES_INLINE Sym2 operator+(const Sym2& a, const Sym2& b) { return {a.xx + b.xx, a.xy + b.xy, a.yy + b.yy}; }
  friend FLES_INLINE Sym2 operator*(const Sym2& a, const T& s) { return {a.xx * s, a.xy * s, a.yy * s}; }
  friend FLES_INLINE Vec2<T> operator*(const Sym2& a, const Vec2<T>& v) {
    return {a.xx * v.x + a.xy * v.y, a.xy * v.x + a.yy * v.y};
  }
};

/// Members are named by row, then column.
template <class T>
struct Mat2 {
  FLES_SPLITTABLE T xx, xy, yx, yy;

  friend FLES_INLINE Mat2 operator+(const Mat2& a, const Mat2& b) {
    return {a.xx + b.xx, a.xy + b.xy, a.yx + b.yx, a.yy + b.yy};
  }
  friend FLES_INLINE Mat2 operator-(const Mat2& a, const Mat2& b) {
    return {a.xx - b.xx, a.xy - b.xy, a.yx - b.yx, a.yy - b.yy};
  }
  friend FLES_INLINE Mat2 operator*(const Mat2& a, const T& s) { return {a.xx * s, a.xy * s, a.yx * s, a.yy * s}; }
  friend FLES_INLINE Vec2<T> operator*(const Mat2& a, const Vec2<T>& v) {
    return {a.xx * v.x + a.xy * v.y, a.yx * v.x + a.yy * v.y};
  }
  friend FLES_INLINE Mat2 operator*(const Mat2& a, const Mat2& b) {
    return {a.xx * b.xx + a.xy * b.yx, a.xx * b.xy + a.xy * b.yy, a.yx * b.xx + a.yy * b.yx, a.yx * b.xy + a.yy * b.yy};
  }
  friend FLES_INLINE Mat2 operator*(const Mat2& a, const Sym2<T>& b) { return a * Mat2{b.xx, b.xy, b.xy, b.yy}; }
};

template <class T>
FLES_INLINE T dot(const Vec2<T>& a, const Vec2<T>& b) {
  return a.x * b.x + a.y * b.y;
}

/// v * transpose(v)
template <class T>
FLES_INLINE Sym2<T> outer(const Vec2<T>& v) {
  return {v.x * v.x, v.x * v.y, v.y * v.y};
}

template <class T>
FLES_INLINE Mat2<T> as_matrix(const Sym2<T>& a) {
  return {a.xx, a.xy, a.xy, a.yy};
}

template <class T>
FLES_INLINE Mat2<T> transposed(const Mat2<T>& a) {
  return {a.xx, a.yx, a.xy, a.yy};
}

template <class T>
FLES_INLINE Mat2<T> identity_plus(const Mat2<T>& a) {
  return {a.xx + 1.0F, a.xy, a.yx, a.yy + 1.0F};
}

template <class T>
FLES_INLINE T determinant(const Sym2<T>& a) {
  return a.xx * a.yy - a.xy * a.xy;
}

/// The inverse times the determinant.
template <class T>
FLES_INLINE Sym2<T> adjugate(const Sym2<T>& a) {
  return {a.yy, T(0.0F) - a.xy, a.xx};
}

template <class T>
FLES_INLINE Sym2<T> inverse(const Sym2<T>& a) {
  return adjugate(a) * (1.0F / determinant(a));
}

template <class T>
FLES_INLINE Mat2<T> inverse(const Mat2<T>& a) {
  const T scale = 1.0F / (a.xx * a.yy - a.xy * a.yx);
  const T negative = 0.0F - scale;
  return {a.yy * scale, a.xy * negative, a.yx * negative, a.xx * scale};
}

/// a * transpose(b), where that is known to be symmetric.
template <class T>
FLES_INLINE Sym2<T> symmetric_product(const Mat2<T>& a, const Mat2<T>& b) {
  return {a.xx * b.xx + a.xy * b.xy, a.xx * b.yx + a.xy * b.yy, a.yx * b.yx + a.yy * b.yy};
}

/// a * covariance * transpose(a)
template <class T>
FLES_INLINE Sym2<T> transformed(const Sym2<T>& covariance, const Mat2<T>& a) {
  return symmetric_product(a * covariance, a);
}

}  // namespace fles
