#pragma once

#include <optional>

#include "reco/pid/rich/frame.hpp"
#include "reco/pid/rich/shapes.hpp"

namespace fles::rich {

/// A ring while it is fitted.
struct Candidate {
  Tile tile;
  Prior prior;
  Ellipse<float> ellipse;
  float time = 0;
  float photons = 0;
};

struct FittedRing {
  Ellipse<float> circle, ellipse;
  EllipseMatrix covariance;  ///< Of the ellipse.
  float time, time_variance;
  float spread;
};

/// Fits circles and ellipses to the distances of hits, by the steps of Gauss and Newton.
class RingFit {
 public:
  RingFit(const Scale& scale, const CpuCode& code) : scale_(scale), code_(code) {}

  /// One step in the first kSize parameters and the time; SumEquations has the scales. Returns its equations.
  template <int kSize>
  Equations step(const ColumnsView<Photon>& hits, float scale, float time_scale, Candidate& ring) const;
  [[nodiscard]] bool is_plausible(const Ellipse<float>& ellipse) const;
  /// Plain least squares on the ring's own hits.
  [[nodiscard]] std::optional<FittedRing> finish(const ColumnsView<Photon>& hits, Candidate ring) const;

 private:
  Scale scale_;
  CpuCode code_;
};

}  // namespace fles::rich
