#include "reco/pid/matching/hit_grid.hpp"

#include <algorithm>
#include <numeric>

#include "reco/math/columns.hpp"

namespace fles::downstream {

void HitGrid::fill(const Window& window, const LiveLayer& layer, float time_sigmas) {
  constexpr std::size_t kLeastSlabHits = 64;
  constexpr float kCollisionNs = 40;  // Most particles of a collision arrive within this.
  const Hits& hits = *window.hits;
  std::span<const int> rest = window.rows[layer.number];

  view_.mapping = {layer.half_size * (1.0F / 3)};
  const auto most = [](const Vec2<float>& a, const Vec2<float>& b) {
    return Vec2<float>{larger(a.x, b.x), larger(a.y, b.y)};
  };
  Vec2<float> variance{0, 0};
  Vec2<float> per_spread{0, 0};
  float t_error = 0;
  float z_offset = 0;
  for (const int place : rest) {
    const std::size_t row = window.first_row + place;
    const Vec2<float> own{square(hits.dx[row]), square(hits.dy[row])};
    variance = most(variance, own);
    per_spread = most(per_spread, own * (1 / view_.spread<float>({hits.x[row], hits.y[row]})));
    t_error = larger(t_error, hits.dt[row]);
    z_offset = larger(z_offset, abs(hits.z[row] - layer.z));
  }
  view_.variance = variance;
  view_.variance_per_spread = per_spread;
  view_.t_variance = square(t_error);
  view_.z_offset = z_offset;

  slabs_.clear();
  cell_begins_.assign(1, 0);
  rows_.resize(rest.size());
  for (std::vector<float>* column : {&x_, &y_, &t_}) column->resize(std::max(column->size(), rest.size() + kMostLanes));
  // A slab lasts as long as a search does. It ends between two nanoseconds, so the order within one does not matter.
  const auto duration = static_cast<std::int64_t>(2 * time_sigmas * t_error + kCollisionNs);
  const auto ns_of = [&](int row) { return hits.time_ns[window.first_row + row]; };
  while (!rest.empty()) {
    const std::int64_t last =
        std::max(ns_of(rest[0]) + duration, ns_of(rest[std::min(kLeastSlabHits, rest.size()) - 1]));
    const auto size = static_cast<std::size_t>(std::ranges::upper_bound(rest, last, {}, ns_of) - rest.begin());
    add_slab(window, rest.first(size));
    rest = rest.subspan(size);
  }
  view_.slabs = slabs_.data();
  view_.slab_count = static_cast<int>(slabs_.size());
  view_.cell_begins = cell_begins_.data();
  view_.x = x_.data();
  view_.y = y_.data();
  view_.t = t_.data();
  view_.rows = rows_.data();
}

void HitGrid::add_slab(const Window& window, std::span<const int> rows) {
  // A search pays for each row of cells, while the hits of a row fill the lanes. So cells are narrow and tall.
  constexpr float kHitsPerCell = 1.5F;
  constexpr int kColumnsPerRow = 3;
  const float* const x = window.hits->x.data() + window.first_row;
  const float* const y = window.hits->y.data() + window.first_row;
  const auto whole_ns = [&](int row) { return window.hits->time_ns[window.first_row + row] - window.origin_ns; };
  const int tall = 1 + static_cast<int>(std::sqrt(static_cast<float>(rows.size()) / (kHitsPerCell * kColumnsPerRow)));
  const int wide = tall * kColumnsPerRow;
  const auto first_cell = static_cast<int>(cell_begins_.size()) - 1;
  slabs_.push_back({static_cast<float>(whole_ns(rows.front())), static_cast<float>(whole_ns(rows.back()) + 1), wide,
                    tall, first_cell});

  // Each cell's entry is first its count, then its end, and after the filling its beginning.
  cell_begins_.resize(cell_begins_.size() + static_cast<std::size_t>(wide) * tall);
  int* const begins = &cell_begins_[first_cell];
  cells_.resize(rows.size());
  const CellMapping mapping = view_.mapping;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Vec2<float> place = mapping.place_of<float>({x[rows[i]], y[rows[i]]});
    cells_[i] = static_cast<int>(place.y * static_cast<float>(tall)) * wide +
                static_cast<int>(place.x * static_cast<float>(wide));
    ++begins[cells_[i]];
  }
  std::partial_sum(cell_begins_.begin() + first_cell, cell_begins_.end(), begins);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const int row = rows[i];
    const int entry = --begins[cells_[i]];
    x_[entry] = x[row];
    y_[entry] = y[row];
    t_[entry] = window.time_of(row);
    rows_[entry] = row;
  }
}

}  // namespace fles::downstream
