#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/pid/rich/settings.hpp"
#include "reco/pid/rich/weighing.hpp"

namespace fles::rich {

/// The lengths of the search, which all follow from the radius of an electron's ring; cm.
struct Scale {
  float electron_radius;
  float min_radius, max_radius;
  float cell;

  Scale(float radius, const RingSettings& settings)
      : electron_radius(radius),
        min_radius(settings.min_radius * radius),
        max_radius(settings.max_radius * radius),
        cell(max_radius / kCellsPerLargestRadius) {}

  /// The radius with this number in the Hough transform.
  [[nodiscard]] float radius(int number) const {
    return min_radius + (max_radius - min_radius) * (static_cast<float>(number) + 0.5F) / kRadii;
  }
};

/// The stamps of the Hough transform, one after the other.
[[nodiscard]] std::vector<VotePair> make_stamps(const Scale& scale);

enum class HitState : std::uint8_t {
  kNew,
  kSearched,  ///< An earlier frame held all of any ring around it.
  kTaken,
};

struct FrameHit {
  Photon<float> photon;
  HitState state;
};

/// A square of possible centres.
struct Tile {
  int x, y;  ///< The first of the bins whose hits vote on it.
};

/// The hits of a short time, sorted into bins. The bins lie on a grid that is fixed to the camera.
class Frame {
 public:
  explicit Frame(const Scale& scale) : cell_(scale.cell) {}

  /// False if the hits lie too far apart for the memory of the bins.
  [[nodiscard]] bool load(std::span<const FrameHit> hits);

  /// Replaces `tiles` by those with enough hits for a ring, and enough new ones for half a ring.
  void list_tiles(int min_hits, std::vector<Tile>& tiles) const;
  [[nodiscard]] Runs runs_of(Tile tile) const;
  /// A place on a tile, given in cells.
  [[nodiscard]] Vec2<float> place_on(Tile tile, float x, float y) const;
  [[nodiscard]] VoteOnTile ballot(Tile tile, const VotePair* stamps, int min_hits) const;

  /// For the free or the taken hits of a tile that lie within `band` of a circle.
  [[nodiscard]] ListNearHits near(Tile tile, const Ellipse<float>& circle, float band, bool free, int* rows) const;
  /// Lays out the hits of these rows in `memory`.
  [[nodiscard]] ColumnsView<Photon> photons(std::span<const int> rows, std::vector<float>& memory) const;

  [[nodiscard]] std::size_t size() const { return hits_.size(); }
  [[nodiscard]] const FrameHit& hit_at(int row) const { return hits_[row]; }
  /// The number in load() of the hit in this row.
  [[nodiscard]] int number_at(int row) const { return numbers_[row]; }

  void take(int row);
  /// How many hits of the tile are taken.
  [[nodiscard]] int taken_from(Tile tile) const;

 private:
  [[nodiscard]] FrameView view() const { return {x_.data(), y_.data(), free_.data()}; }
  [[nodiscard]] int bin_of(Tile tile) const { return tile.y * columns_ + tile.x; }

  float cell_;
  int first_x_ = 0, first_y_ = 0;  ///< The first bin on the camera's grid.
  int columns_ = 0, rows_ = 0;
  std::vector<int> starts_;       ///< Each bin's first row.
  std::vector<int> taken_;        ///< By the bin of a tile.
  std::vector<Vec2<int>> steps_;  ///< Each hit's place on the grid, in parts of a cell.
  std::vector<FrameHit> hits_;
  std::vector<int> numbers_, bins_, stamps_;
  std::vector<int> new_before_;  ///< The new hits ahead of each row.
  std::vector<float> x_, y_, free_;
};

}  // namespace fles::rich
