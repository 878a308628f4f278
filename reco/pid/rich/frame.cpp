#include "reco/pid/rich/frame.hpp"

#include <numeric>

namespace fles::rich {
namespace {

constexpr int kStepsPerBin = kTileCells * kPhases;
constexpr int kMostBins = 1 << 20;
/// The grid begins so many steps ahead of the origin, which keeps steps positive. Hits beyond it are far too far.
constexpr int kOriginStep = 1 << 22;
constexpr int kOriginBin = kOriginStep / kStepsPerBin;
/// The stamp's cell for a tile's first cell, if the hit is in the first cell of the tile's first bin.
constexpr int kFirstStampCell = kBinsPerTile * kTileCells - 1;

/// 1 in the middle, and falling smoothly to zero at 1.
float bump(float offset) { return square(larger(1 - square(offset), 0.0F)); }

}  // namespace

std::vector<VotePair> make_stamps(const Scale& scale) {
  // A hit on the circle counts for it, and one close beside it counts against, so that a mere crowd gives no peak.
  constexpr float kRingCells = 1.6F;
  constexpr float kFlankCells = 3.5F;
  constexpr float kFlankDepth = 0.15F;
  const auto offset = [](int cell, int phase) {
    return static_cast<float>(cell - kFirstStampCell + kReachCells) + 0.5F -
           (static_cast<float>(phase) + 0.5F) / kPhases;
  };
  std::vector<VotePair> stamps;
  stamps.reserve(kPhases * kPhases * kStampPairs);
  for (int phase = 0; phase < kPhases * kPhases; ++phase) {
    for (int cell = 0; cell < kStampCells * kStampCells; ++cell) {
      const float distance = sqrt(square(offset(cell % kStampCells, phase % kPhases)) +
                                  square(offset(cell / kStampCells, phase / kPhases)));
      const auto vote_for = [&](int number) {
        const float miss = distance - scale.radius(number) / scale.cell;
        const float vote = (bump(miss / kRingCells) - kFlankDepth * bump(miss / kFlankCells)) / (1 - kFlankDepth);
        return larger(std::lround(kFullVote * vote) + kNoVote, 0L);
      };
      for (int number = 0; number < kRadii; number += 2) {
        stamps.push_back(static_cast<VotePair>(vote_for(number) + 256 * vote_for(number + 1)));
      }
    }
  }
  return stamps;
}

bool Frame::load(std::span<const FrameHit> hits) {
  const auto count = static_cast<int>(hits.size());
  const double steps_per_cm = kPhases / double{cell_};
  const auto step_of = [&](float place) {
    return static_cast<int>(clamped(place * steps_per_cm + kOriginStep, 0.0, 2.0 * kOriginStep));
  };
  Vec2<int> low{2 * kOriginStep, 2 * kOriginStep};
  Vec2<int> high{0, 0};
  steps_.resize(count);
  for (int hit = 0; hit < count; ++hit) {
    const Vec2<int> step = steps_[hit] = {step_of(hits[hit].photon.x), step_of(hits[hit].photon.y)};
    low = {smaller(low.x, step.x), smaller(low.y, step.y)};
    high = {larger(high.x, step.x), larger(high.y, step.y)};
  }
  constexpr int kBorder = kBinsPerTile - 1;
  first_x_ = low.x / kStepsPerBin - kBorder;
  first_y_ = low.y / kStepsPerBin - kBorder;
  columns_ = high.x / kStepsPerBin + kBorder + 1 - first_x_;
  rows_ = high.y / kStepsPerBin + kBorder + 1 - first_y_;
  const bool beyond = smaller(low.x, low.y) == 0 || larger(high.x, high.y) == 2 * kOriginStep;
  if (beyond || std::int64_t{columns_} * rows_ > kMostBins) return false;

  for (Vec2<int>& step : steps_) step = step - Vec2<int>{first_x_, first_y_} * kStepsPerBin;
  const auto bin_at = [&](const Vec2<int>& step) { return bin_of({step.x / kStepsPerBin, step.y / kStepsPerBin}); };
  // Counts go two places on, so that filling leaves each bin's start in its own.
  starts_.assign(columns_ * rows_ + 2, 0);
  taken_.assign(columns_ * rows_, 0);
  for (const Vec2<int>& step : steps_) ++starts_[bin_at(step) + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

  for (auto* column : {&x_, &y_, &free_}) column->resize(count + kMostLanes);
  hits_.resize(count);
  for (auto* column : {&numbers_, &bins_, &stamps_, &new_before_}) column->resize(count + 1);
  for (int hit = 0; hit < count; ++hit) {
    const Vec2<int> step = steps_[hit];
    const int row = starts_[bin_at(step) + 1]++;
    hits_[row] = hits[hit];
    numbers_[row] = hit;
    bins_[row] = bin_at(step);
    x_[row] = hits[hit].photon.x;
    y_[row] = hits[hit].photon.y;
    free_[row] = hits[hit].state == HitState::kTaken ? 0 : 1;
    new_before_[row + 1] = hits[hit].state == HitState::kNew ? 1 : 0;
    stamps_[row] = (step.y % kPhases * kPhases + step.x % kPhases) * kStampPairs -
                   (step.y / kPhases * kStampCells + step.x / kPhases) * kPairs;
  }
  for (int row = 0; row < count; ++row) {
    if (free_[row] == 0) take(row);
  }
  std::partial_sum(new_before_.begin(), new_before_.end(), new_before_.begin());
  return true;
}

void Frame::list_tiles(int min_hits, std::vector<Tile>& tiles) const {
  tiles.clear();
  for (int y = 0; y + kBinsPerTile <= rows_; ++y) {
    if (starts_[bin_of({0, y + kBinsPerTile})] - starts_[bin_of({0, y})] < min_hits) continue;
    for (int x = 0; x + kBinsPerTile <= columns_; ++x) {
      const Runs runs = runs_of({x, y});
      if (runs.size() < min_hits) continue;
      const int fresh =
          sum_of<kBinsPerTile>([&](int i) { return new_before_[runs.end[i]] - new_before_[runs.begin[i]]; });
      if (2 * fresh >= min_hits) tiles.push_back({x, y});
    }
  }
}

Runs Frame::runs_of(Tile tile) const {
  Runs runs{};
  FLES_UNROLL
  for (int run = 0; run < kBinsPerTile; ++run) {
    runs.begin[run] = starts_[bin_of(tile) + run * columns_];
    runs.end[run] = starts_[bin_of(tile) + run * columns_ + kBinsPerTile];
  }
  return runs;
}

Vec2<float> Frame::place_on(Tile tile, float x, float y) const {
  const auto corner = [](int bin) { return static_cast<float>((bin - kOriginBin) * kTileCells + kReachCells); };
  return {(corner(first_x_ + tile.x) + x) * cell_, (corner(first_y_ + tile.y) + y) * cell_};
}

VoteOnTile Frame::ballot(Tile tile, const VotePair* stamps, int min_hits) const {
  constexpr float kMiddle = 0.5F * kTileCells;
  const Vec2<float> middle = place_on(tile, kMiddle, kMiddle);
  const auto first_cell = [](int bin) { return bin * kTileCells + kFirstStampCell; };
  return {.hits = view(),
          .runs = runs_of(tile),
          .x = middle.x,
          .y = middle.y,
          .reach = (kReachCells + kMiddle) * cell_,
          .stamps = stamps,
          .stamp_of_hit = stamps_.data(),
          .stamp_of_tile = (first_cell(tile.y) * kStampCells + first_cell(tile.x)) * kPairs,
          .min_hits = min_hits};
}

ListNearHits Frame::near(Tile tile, const Ellipse<float>& circle, float band, bool free, int* rows) const {
  return {view(),
          runs_of(tile),
          circle.x,
          circle.y,
          larger(circle.size - band, 0.0F),
          circle.size + band,
          free ? 1.0F : 0.0F,
          rows};
}

ColumnsView<Photon> Frame::photons(std::span<const int> rows, std::vector<float>& memory) const {
  return in_columns<Photon>(memory, static_cast<int>(rows.size()), [&](int i) { return hits_[rows[i]].photon; });
}

void Frame::take(int row) {
  free_[row] = 0;
  for (int y = 0; y < kBinsPerTile; ++y) {
    int* const tiles = &taken_[bins_[row] - y * columns_ - (kBinsPerTile - 1)];
    for (int x = 0; x < kBinsPerTile; ++x) ++tiles[x];
  }
}

int Frame::taken_from(Tile tile) const { return taken_[bin_of(tile)]; }

}  // namespace fles::rich
