#pragma once

#include <span>
#include <vector>

#include "reco/exec/kernel.hpp"
#include "reco/menu.hpp"
#include "reco/vertexing/mixture.hpp"

namespace fles {

/// Where collisions are expected, as seen from the target's plane.
struct BeamSpot {
  Vec2<float> position;
  float xy_variance, z_variance;
};

struct FittedCollision {
  Collision collision;
  Symmetric<float, 3> covariance;
  float t_variance;
  float chi2;
  float primaries;  ///< A sum of chances.
  float ownership;  ///< The mean chance that one of its primaries does belong to it.
};

/// Finds the collisions among tracks that overlap in time. It adds one at a time, at a track that those so far do not
/// explain, refits all by expectation-maximisation, and stops at the first that does not pay.
class OverlapFit {
 public:
  OverlapFit(CpuCode run, const EventSettings& settings, const BeamSpot& spot)
      : run_(run), settings_(settings), spot_(spot) {}

  /// Returns false if there may be more collisions than the budget allows.
  bool fit(std::span<const Departure<float>> tracks);

  [[nodiscard]] std::span<const FittedCollision> collisions() const { return fitted_; }
  /// An index into those, or kNone.
  [[nodiscard]] int collision_of(int track) const { return static_cast<int>(best_[track]); }
  [[nodiscard]] bool is_primary(int track) const { return primary_share_[track] > 0.5F; }

 private:
  [[nodiscard]] int best_seed();
  [[nodiscard]] bool try_collision_at(const Departure<float>& seed);
  [[nodiscard]] double cost_of(const FittedCollision& fitted) const;
  [[nodiscard]] bool stands(const FittedCollision& fitted) const;
  void settle();
  void weigh();
  /// Returns whether it is still on the move.
  bool refit(FittedCollision& fitted, std::span<const TrackSums<float>> slots) const;

  CpuCode run_;
  EventSettings settings_;
  BeamSpot spot_;
  std::span<const Departure<float>> tracks_;
  std::vector<float> memory_;
  ColumnsView<Departure> columns_{};
  std::vector<FittedCollision> fitted_, fitted_before_;
  std::vector<Collision> collisions_;
  std::vector<float> inverse_density_, inverse_density_before_, best_, primary_share_;
  std::vector<TrackSums<float>> sums_;
  float sharpest_ = 0;  ///< The least variance of a seed's position. A blur well below it changes nothing.

  struct Seed {
    float promise;
    int track;
    double odds;
  };
  std::vector<float> promise_;
  std::vector<Seed> seeds_;
};

}  // namespace fles
