#pragma once

#include <vector>

#include "reco/pid/matching/route.hpp"
#include "reco/pid/matching/window.hpp"

// One layer's hits in one window, sorted by time, y and x.
namespace fles::downstream {

/// Maps a layer onto the unit square, with the finest cells near the beam, where the hits are densest.
struct CellMapping {
  Vec2<float> focus;  ///< A third of the layer's half size.

  template <class T>
  [[nodiscard]] FLES_INLINE Vec2<T> place_of(const Vec2<T>& point) const {
    const auto place = [](const T& value, float width) {
      return clamped<T>(0.5F + kGain * value / (abs(value) + width), 0.0F, 0.9999F);
    };
    return {place(point.x, focus.x), place(point.y, focus.y)};
  }
  /// The area in the square of a cm^2 at this point.
  template <class T>
  [[nodiscard]] FLES_INLINE T magnification(const Vec2<T>& point) const {
    return square(kGain) * focus.x * focus.y / square((abs(point.x) + focus.x) * (abs(point.y) + focus.y));
  }

 private:
  static constexpr float kGain = 2.0F / 3;
};

/// The hits of a stretch of time, with a grid as fine as their number asks for.
struct TimeSlab {
  float earliest, latest;
  int columns, rows;  ///< Of cells.
  int first_cell;     ///< In HitGridView::cell_begins.

  /// Hits per area of the unit square, in a block of cells around a place.
  [[nodiscard]] FLES_INLINE float density_at(const int* cell_begins, const Vec2<float>& place) const {
    const int width = smaller(columns, 6);
    const int height = smaller(rows, 2);
    const auto first = [](float value, int cells, int block) {
      const float corner = value * static_cast<float>(cells) - 0.5F * static_cast<float>(block - 1);
      return clamped(static_cast<int>(corner), 0, cells - block);
    };
    const int* const low =
        cell_begins + first_cell + first(place.y, rows, height) * columns + first(place.x, columns, width);
    const int* const high = low + (height - 1) * columns;
    const int count = (low[width] - low[0]) + (high[width] - high[0]);
    return static_cast<float>(count) * (static_cast<float>(columns * rows) / static_cast<float>(2 * width));
  }
};

struct HitGridView {
  CellMapping mapping;
  /// The largest of any hit.
  Vec2<float> variance;
  float t_variance, z_offset;
  /// No hit's variances are above this times its spread(). That bound is the better one where pads grow outward.
  Vec2<float> variance_per_spread;

  const TimeSlab* slabs;
  int slab_count;
  const int* cell_begins;
  /// By cell, and with a pack of room behind the last.
  const float *x, *y, *t;
  const int* rows;

  template <class T>
  [[nodiscard]] FLES_INLINE T spread(const Vec2<T>& point) const {
    return dot(point, point) + square(0.25F * mapping.focus.x);
  }

  /// The first slab that does not end before `time`.
  [[nodiscard]] FLES_INLINE int first_slab(float time) const {
    int first = 0;
    for (int count = slab_count; count > 0; count /= 2) {
      const int middle = first + count / 2;
      if (slabs[middle].latest >= time) continue;
      first = middle + 1;
      --count;
    }
    return first;
  }
};

class HitGrid {
 public:
  void fill(const Window& window, const LiveLayer& layer, float time_sigmas);
  [[nodiscard]] const HitGridView& view() const { return view_; }

 private:
  void add_slab(const Window& window, std::span<const int> rows);

  std::vector<TimeSlab> slabs_;
  std::vector<int> cell_begins_;
  Column<int> cells_, rows_;
  std::vector<float> x_, y_, t_;
  HitGridView view_{};
};

}  // namespace fles::downstream
