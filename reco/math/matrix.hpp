#pragma once

#include "reco/math/roots.hpp"

// Vectors and matrices in the (x, y) plane. Members are named, so they stay in registers on every back end.
namespace fles {

/// a * b + c * d
template <class T>
FLES_INLINE T two_products(const T& a, const T& b, const T& c, const T& d) {
  return plus_product<T>(a * b, c, d);
}
/// The same added to `sum`.
template <class T>
FLES_INLINE T plus_two_products(const T& sum, const T& a, const T& b, const T& c, const T& d) {
  return plus_product(plus_product(sum, a, b), c, d);
}
template <class T>
FLES_INLINE T minus_two_products(const T& sum, const T& a, const T& b, const T& c, const T& d) {
  return minus_product(minus_product(sum, a, b), c, d);
}

template <class T>
struct Vec2 {
  FLES_SPLITTABLE T x, y;

  friend FLES_INLINE Vec2 operator+(const Vec2& a, const Vec2& b) { return {a.x + b.x, a.y + b.y}; }
  friend FLES_INLINE Vec2 operator-(const Vec2& a, const Vec2& b) { return {a.x - b.x, a.y - b.y}; }
  friend FLES_INLINE Vec2 operator*(const Vec2& a, const T& s) { return {a.x * s, a.y * s}; }
  friend FLES_INLINE Vec2 plus_product(const Vec2& sum, const Vec2& a, const T& s) {
    return {plus_product(sum.x, a.x, s), plus_product(sum.y, a.y, s)};
  }
  friend FLES_INLINE Vec2 minus_product(const Vec2& sum, const Vec2& a, const T& s) {
    return {minus_product(sum.x, a.x, s), minus_product(sum.y, a.y, s)};
  }
};

template <class T>
struct Vec3 {
  FLES_SPLITTABLE T x, y, z;

  friend FLES_INLINE Vec3 operator+(const Vec3& a, const Vec3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  friend FLES_INLINE Vec3 operator-(const Vec3& a, const Vec3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  friend FLES_INLINE Vec3 operator*(const Vec3& a, const T& s) { return {a.x * s, a.y * s, a.z * s}; }
  friend FLES_INLINE Vec3 plus_product(const Vec3& sum, const Vec3& a, const T& s) {
    return {plus_product(sum.x, a.x, s), plus_product(sum.y, a.y, s), plus_product(sum.z, a.z, s)};
  }
};

/// A symmetric matrix.
template <class T>
struct Sym2 {
  FLES_SPLITTABLE T xx, xy, yy;

  friend FLES_INLINE Sym2 operator+(const Sym2& a, const Sym2& b) { return {a.xx + b.xx, a.xy + b.xy, a.yy + b.yy}; }
  friend FLES_INLINE Sym2 operator*(const Sym2& a, const T& s) { return {a.xx * s, a.xy * s, a.yy * s}; }
  friend FLES_INLINE Vec2<T> operator*(const Sym2& a, const Vec2<T>& v) {
    return {two_products(a.xx, v.x, a.xy, v.y), two_products(a.xy, v.x, a.yy, v.y)};
  }
  friend FLES_INLINE Sym2 plus_product(const Sym2& sum, const Sym2& a, const T& s) {
    return {plus_product(sum.xx, a.xx, s), plus_product(sum.xy, a.xy, s), plus_product(sum.yy, a.yy, s)};
  }
  friend FLES_INLINE Vec2<T> plus_product(const Vec2<T>& sum, const Sym2& a, const Vec2<T>& v) {
    return {plus_two_products(sum.x, a.xx, v.x, a.xy, v.y), plus_two_products(sum.y, a.xy, v.x, a.yy, v.y)};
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
    return {two_products(a.xx, v.x, a.xy, v.y), two_products(a.yx, v.x, a.yy, v.y)};
  }
  friend FLES_INLINE Mat2 operator*(const Mat2& a, const Mat2& b) {
    return {two_products(a.xx, b.xx, a.xy, b.yx), two_products(a.xx, b.xy, a.xy, b.yy),
            two_products(a.yx, b.xx, a.yy, b.yx), two_products(a.yx, b.xy, a.yy, b.yy)};
  }
  friend FLES_INLINE Mat2 operator*(const Mat2& a, const Sym2<T>& b) { return a * Mat2{b.xx, b.xy, b.xy, b.yy}; }

  friend FLES_INLINE Vec2<T> plus_product(const Vec2<T>& sum, const Mat2& a, const Vec2<T>& v) {
    return {plus_two_products(sum.x, a.xx, v.x, a.xy, v.y), plus_two_products(sum.y, a.yx, v.x, a.yy, v.y)};
  }
  friend FLES_INLINE Vec2<T> minus_product(const Vec2<T>& sum, const Mat2& a, const Vec2<T>& v) {
    return {minus_two_products(sum.x, a.xx, v.x, a.xy, v.y), minus_two_products(sum.y, a.yx, v.x, a.yy, v.y)};
  }
  friend FLES_INLINE Mat2 plus_product(const Mat2& sum, const Mat2& a, const Mat2& b) {
    return {plus_two_products(sum.xx, a.xx, b.xx, a.xy, b.yx), plus_two_products(sum.xy, a.xx, b.xy, a.xy, b.yy),
            plus_two_products(sum.yx, a.yx, b.xx, a.yy, b.yx), plus_two_products(sum.yy, a.yx, b.xy, a.yy, b.yy)};
  }
  friend FLES_INLINE Mat2 minus_product(const Mat2& sum, const Mat2& a, const Mat2& b) {
    return {minus_two_products(sum.xx, a.xx, b.xx, a.xy, b.yx), minus_two_products(sum.xy, a.xx, b.xy, a.xy, b.yy),
            minus_two_products(sum.yx, a.yx, b.xx, a.yy, b.yx), minus_two_products(sum.yy, a.yx, b.xy, a.yy, b.yy)};
  }
};

template <class T>
FLES_INLINE T dot(const Vec2<T>& a, const Vec2<T>& b) {
  return two_products(a.x, b.x, a.y, b.y);
}

template <class T>
FLES_INLINE T plus_dot(const std::type_identity_t<T>& sum, const Vec2<T>& a, const Vec2<T>& b) {
  return plus_two_products(sum, a.x, b.x, a.y, b.y);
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
  return minus_product<T>(a.xx * a.yy, a.xy, a.xy);
}

/// The inverse times the determinant.
template <class T>
FLES_INLINE Sym2<T> adjugate(const Sym2<T>& a) {
  return {a.yy, T(0.0F) - a.xy, a.xx};
}

template <class T>
FLES_INLINE Sym2<T> inverse(const Sym2<T>& a) {
  return adjugate(a) * one_over(determinant(a));
}

template <class T>
FLES_INLINE Mat2<T> inverse(const Mat2<T>& a) {
  const T scale = one_over(minus_product<T>(a.xx * a.yy, a.xy, a.yx));
  const T negative = 0.0F - scale;
  return {a.yy * scale, a.xy * negative, a.yx * negative, a.xx * scale};
}

/// a * transpose(b), where that is known to be symmetric.
template <class T>
FLES_INLINE Sym2<T> symmetric_product(const Mat2<T>& a, const Mat2<T>& b) {
  return {two_products(a.xx, b.xx, a.xy, b.xy), two_products(a.xx, b.yx, a.xy, b.yy),
          two_products(a.yx, b.yx, a.yy, b.yy)};
}

template <class T>
FLES_INLINE Sym2<T> plus_symmetric_product(const Sym2<T>& sum, const Mat2<T>& a, const Mat2<T>& b) {
  return {plus_two_products(sum.xx, a.xx, b.xx, a.xy, b.xy), plus_two_products(sum.xy, a.xx, b.yx, a.xy, b.yy),
          plus_two_products(sum.yy, a.yx, b.yx, a.yy, b.yy)};
}

/// a * covariance * transpose(a)
template <class T>
FLES_INLINE Sym2<T> transformed(const Sym2<T>& covariance, const Mat2<T>& a) {
  return symmetric_product(a * covariance, a);
}

}  // namespace fles
