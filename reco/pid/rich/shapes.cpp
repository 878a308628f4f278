#include "reco/pid/rich/shapes.hpp"

#include <algorithm>

namespace fles::rich {
namespace {

/// The spread of an electron's size over a camera, as a share.
constexpr float kVagueSize = 0.08F;
/// Slower particles make smaller rings, so those are only so much less likely. Only wrong optics make larger ones.
constexpr float kSmallerCost = 5;
constexpr float kLargerCost = 10;

/// The rings of a fan of tracks into one quarter of the entrance. They start as far ahead of it as the mirror is behind
/// it, which is about where the target is. The shapes hardly depend on that.
std::vector<Ellipse<float>> fan_of_rings(const DownstreamLayer& layer, const CpuCode& code) {
  constexpr int kSide = 40;
  const Mirror mirror = Mirror::of(layer);
  const float distance = mirror.centre.z + mirror.radius - mirror.entrance_z;
  std::vector<float> entry_memory;
  const auto entries = in_columns<Entry>(entry_memory, kSide * kSide, [&](int track) {
    const int column = track % kSide;
    const int row = track / kSide;
    const auto x = static_cast<float>(layer.half_size[0] * (column + 0.5) / kSide);
    const auto y = static_cast<float>(layer.half_size[1] * (row + 0.5) / kSide);
    return Entry<float>{x, y, x / distance, y / distance};
  });
  std::vector<float> image_memory(entries.stride * kFields<Image>);
  code.call(ReflectTracks{mirror, entries, image_memory.data()});
  const ColumnsView<Image> images{image_memory.data(), entries.stride, entries.size};
  std::vector<Ellipse<float>> rings;
  for (int track = 0; track < images.size; ++track) {
    const Image<float> image = images.load<OneLane<float>>(track);
    if (image.path > 0 && image.ellipse.size > 0) rings.push_back(image.ellipse);
  }
  return rings;
}

}  // namespace

float Prior::cost(const Ellipse<float>& ellipse) const {
  const float for_size = square((ellipse.size - size) / size_spread) / 2;
  return smaller(for_size, ellipse.size < size ? kSmallerCost : kLargerCost) +
         (square(ellipse.plus - plus) + square(ellipse.cross - cross)) / (2 * square(shape_spread));
}

ShapeMap::ShapeMap(const DownstreamLayer& layer, const RingSettings& settings, const CpuCode& code)
    : vague_{electron_radius(layer.optics), 0, 0, kVagueSize * electron_radius(layer.optics), settings.flattening},
      low_y_(static_cast<float>(layer.optics.camera_centre[0] - layer.optics.camera_half_size[1])),
      step_{static_cast<float>(layer.optics.camera_half_size[0] / kNodes),
            static_cast<float>(2 * layer.optics.camera_half_size[1] / kNodes)} {
  if (!(step_.x > 0 && step_.y > 0)) return;
  const std::vector<Ellipse<float>> rings = fan_of_rings(layer, code);
  for (int row = 0; row < kNodes; ++row) {
    for (int column = 0; column < kNodes; ++column) {
      const Vec2<float> node{(static_cast<float>(column) + 0.5F) * step_.x,
                             low_y_ + (static_cast<float>(row) + 0.5F) * step_.y};
      const auto distance2 = [&](const Ellipse<float>& ring) {
        return square(ring.x - node.x) + square(ring.y - node.y);
      };
      const auto ring = std::ranges::min_element(rings, {}, distance2);
      const bool is_known = ring != rings.end() && distance2(*ring) < square(3 * vague_.size);
      nodes_.push_back(is_known ? Prior{ring->size, ring->plus, ring->cross, settings.optics_error * ring->size,
                                        settings.optics_error}
                                : vague_);
    }
  }
}

Prior ShapeMap::at(float x, float y) const {
  if (nodes_.empty()) return vague_;
  const auto node = [](float steps) { return static_cast<int>(clamped(steps, 0.0F, kNodes - 1.0F)); };
  Prior prior = nodes_[node((abs(y) - low_y_) / step_.y) * kNodes + node(abs(x) / step_.x)];
  if ((x < 0) != (y < 0)) prior.cross = -prior.cross;
  return prior;
}

}  // namespace fles::rich
