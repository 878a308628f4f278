#pragma once

#include <numbers>

#include "reco/pid/rich/ellipse.hpp"
#include "reco/pid/rich/hough.hpp"

// The stages that weigh the hits around one ring, with a hit in each lane.
namespace fles::rich {

/// Lists the hits of a tile between two circles.
struct ListNearHits {
  FrameView hits;
  Runs runs;
  float x, y, inner, outer;
  float free;  ///< Only those with this FrameView::free.
  int* rows;   ///< Has kMostLanes entries to spare.

  template <class L>
  FLES_INLINE int operator()(L /*lanes*/) const {
    return list_rows<L>(runs, rows, [&](int row) {
      const auto distance2 = square(L::load(hits.x + row) - x) + square(L::load(hits.y + row) - y);
      return distance2 > square(inner) && distance2 < square(outer) && L::load(hits.free + row) == free;
    });
  }
};

template <class T>
struct Photon {
  T x, y, t;
  T weight, time_weight;  ///< The inverse variances of its distance from its ring, and of its time.
};

/// Where a hit lies against an ellipse.
template <class T>
struct Miss {
  T u, v;
  T size;  ///< Of the similar ellipse through the hit.
  T distance, delay;

  FLES_INLINE Miss(const Photon<T>& hit, const Ellipse<float>& ellipse, float time)
      : u(hit.x - ellipse.x),
        v(hit.y - ellipse.y),
        size(sqrt(square(u) * (1 - ellipse.plus) + square(v) * (1 + ellipse.plus) - u * v * (2 * ellipse.cross))),
        distance(size - ellipse.size),
        delay(hit.t - time) {}
};

/// The normal equations for a step of an ellipse and its time.
struct Equations {
  EllipseMatrix matrix;
  EllipseTuple right;
  float time_weight, weighted_delay;
};

/// Sums the equations with Tukey's weights, which fall smoothly to zero where the scaled chi2 reaches 1.
struct SumEquations {
  ColumnsView<Photon> hits;
  Ellipse<float> ellipse;
  float time;
  float scale, time_scale;  ///< Of the two parts of the chi2. Zero gives plain least squares.

  template <class L>
  FLES_INLINE Equations operator()(L /*lanes*/) const {
    using Real = typename L::Real;
    constexpr int kSums = sizeof(Equations) / sizeof(float);
    // Hit i goes to partial sum i % kMostLanes whatever the width is, so every width rounds alike.
    alignas(64) std::array<std::array<float, kMostLanes>, kSums> partial{};
    for (int row = 0; row < hits.size; row += L::kWidth) {
      const Photon<Real> hit = hits.load<L>(row);
      const Miss<Real> miss(hit, ellipse, time);
      const Real chi2 = square(miss.distance) * hit.weight * scale + square(miss.delay) * hit.time_weight * time_scale;
      const auto is_hit = L::to_real(L::items({row, L::kWidth})) < static_cast<float>(hits.size);
      const Real share = select(is_hit, square(larger(1.0F - chi2, Real(0.0F))), Real(0.0F));
      const Real inverse = 1.0F / larger(miss.size, Real(0.1F * ellipse.size));
      const std::array<Real, kEllipseParameters> slopes{
          (miss.u * (1 - ellipse.plus) - miss.v * ellipse.cross) * inverse,
          (miss.v * (1 + ellipse.plus) - miss.u * ellipse.cross) * inverse, Real(1.0F),
          (square(miss.u) - square(miss.v)) * inverse * 0.5F, miss.u * miss.v * inverse};

      int next = 0;
      const auto add = [&](const Real& term) {
        float* const sum = &partial[next++][row % kMostLanes];
        L::store(sum, L::load(sum) + term);
      };
      const Real weight = share * hit.weight;
      FLES_UNROLL
      for (int i = 0; i < kEllipseParameters; ++i) {
        FLES_UNROLL
        for (int j = 0; j <= i; ++j) add(weight * slopes[i] * slopes[j]);
      }
      FLES_UNROLL
      for (const Real& slope : slopes) add(weight * slope * miss.distance);
      add(share * hit.time_weight);
      add(share * hit.time_weight * miss.delay);
    }
    std::array<float, kSums> sums;
    for (int i = 0; i < kSums; ++i) sums[i] = total(partial[i]);
    return same_bytes<Equations>(sums);
  }

 private:
  FLES_INLINE static float total(const std::array<float, kMostLanes>& p) {
    using Quad [[gnu::vector_size(4 * sizeof(float))]] = float;
    struct Quads {
      Quad a, b, c, d;
    };
    const auto [a, b, c, d] = same_bytes<Quads>(p);
    const Quad q = (a + c) + (b + d);
    return (q[0] + q[2]) + (q[1] + q[3]);
  }
};

/// The profile across a ring is Student's t with so many degrees of freedom, as scattering blurs the rings of slow
/// electrons.
inline constexpr float kProfileFreedom = 7;

/// By hit.
struct Misses {
  using Values = std::array<float, kMostRingTileHits>;
  Values chi2, time_chi2;  ///< Of its distance from the ellipse, and of its time.
  Values density;          ///< Per cm^2, of a ring with one photon.
};

struct MeasureMisses {
  ColumnsView<Photon> hits;
  Ellipse<float> ellipse;
  float time;
  Misses* misses;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/) const {
    constexpr float kProfilePeak = 0.385F;
    const float peak = kProfilePeak / (2 * std::numbers::pi_v<float> * ellipse.size);
    for (int row = 0; row < hits.size; row += L::kWidth) {
      const auto hit = hits.load<L>(row);
      const Miss<typename L::Real> miss(hit, ellipse, time);
      const auto chi2 = square(miss.distance) * hit.weight;
      L::store(&misses->chi2[row], chi2);
      L::store(&misses->time_chi2[row], square(miss.delay) * hit.time_weight);
      L::store(&misses->density[row], sqrt(hit.weight) * peak / square(square(chi2 * (1 / kProfileFreedom) + 1.0F)));
    }
  }
};

struct Neighbour {
  float x, y, weight;
};

/// For each hit, the sum over the neighbours of `weight * (1 - (distance / range)^2)`, where that is positive.
struct CountNeighbours {
  ColumnsView<Photon> hits;
  const Neighbour* neighbours;
  int count;
  float range;
  float* sums;

  template <class L>
  FLES_INLINE void operator()(L /*lanes*/) const {
    using Real = typename L::Real;
    const float range2 = square(range);
    for (int row = 0; row < hits.size; row += L::kWidth) {
      const Photon<Real> hit = hits.load<L>(row);
      Real sum(0.0F);
      for (const Neighbour* other = neighbours; other != neighbours + count; ++other) {
        sum = sum + larger(range2 - square(hit.x - other->x) - square(hit.y - other->y), Real(0.0F)) * other->weight;
      }
      L::store(sums + row, sum * (1 / range2));
    }
  }
};

}  // namespace fles::rich
