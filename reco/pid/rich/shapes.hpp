#pragma once

#include <vector>

#include "reco/exec/kernel.hpp"
#include "reco/pid/rich/mirror.hpp"
#include "reco/pid/rich/settings.hpp"
#include "reco/pid/rich/weighing.hpp"

namespace fles::rich {

/// What is known of a ring before its hits are seen.
struct Prior {
  float size, plus, cross;  ///< Of an electron's ring, as in Ellipse.
  float size_spread, shape_spread;

  /// Minus the logarithm of how likely this size and shape are, against the likeliest.
  [[nodiscard]] float cost(const Ellipse<float>& ellipse) const;
};

/// How the optics stretch a ring at each place of the camera.
class ShapeMap {
 public:
  ShapeMap(const DownstreamLayer& layer, const RingSettings& settings, const CpuCode& code);

  [[nodiscard]] Prior at(float x, float y) const;
  /// What holds anywhere. It is all that is known of optics without a camera.
  [[nodiscard]] const Prior& vague() const { return vague_; }

 private:
  static constexpr int kNodes = 24;  ///< Along each side of a quarter of the two cameras.

  Prior vague_;
  float low_y_;
  Vec2<float> step_;
  std::vector<Prior> nodes_;
};

}  // namespace fles::rich
