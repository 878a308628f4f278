#pragma once

#include <optional>
#include <span>
#include <vector>

#include "reco/pid/rich/odds.hpp"

namespace fles::rich {

/// Turns peaks of the Hough transform into rings, or rejects them.
class RingSelection {
 public:
  RingSelection(const Scale& scale, const RingSettings& settings, const CpuCode& code);

  /// Fits the ring to the free hits of its tile, and tells whether it passes the cuts.
  [[nodiscard]] bool accepts(const Frame& frame, Candidate& ring);
  /// The frame's rows of an accepted ring's hits.
  [[nodiscard]] std::span<const int> rows() const { return members_; }

 private:
  /// A robust fit. False if it runs off.
  [[nodiscard]] bool settle(const ColumnsView<Photon>& near, Candidate& ring) const;
  /// Divides the near hits among the lists below.
  void sort_out(const Frame& frame, const ColumnsView<Photon>& near, const Candidate& ring);
  /// Of the hits on the tile that have nothing to do with the ring; per cm^2.
  [[nodiscard]] float tile_density(const Frame& frame, Tile tile, int near_hits) const;

  Scale scale_;
  RingSettings settings_;
  CpuCode code_;
  RingFit fit_;
  RingOdds odds_;
  std::vector<int> near_, members_;
  std::vector<Neighbour> core_, background_;
  std::vector<float> memory_;
  Misses misses_;
};

}  // namespace fles::rich
