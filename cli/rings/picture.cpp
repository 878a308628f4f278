#include "cli/rings/picture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <unordered_map>

namespace fles::cli {
namespace {

constexpr std::array kColours{"#d62728", "#1f77b4", "#2ca02c", "#9467bd", "#ff7f0e", "#17becf", "#e377c2", "#8c564b"};
constexpr float kWidth = 1800;  ///< In pixels, as are all lengths in the picture.
constexpr float kHeading = 30;

struct Extent {
  float low = INFINITY;
  float high = -INFINITY;

  void cover(float middle, float reach) {
    low = std::min(low, middle - reach);
    high = std::max(high, middle + reach);
  }
  [[nodiscard]] float length() const { return std::max(high - low, 0.0F); }
};

}  // namespace

std::string draw_rings(const Hits& hits, std::size_t begin, std::size_t end, const Rings& rings,
                       std::span<const Ring> shown) {
  constexpr float kBorderCm = 3;
  Extent across;
  Extent upper;
  Extent lower;
  for (std::size_t row = begin; row < end; ++row) {
    across.cover(hits.x[row], kBorderCm);
    (hits.y[row] < 0 ? lower : upper).cover(hits.y[row], kBorderCm);
  }
  const float gap = upper.length() > 0 && lower.length() > 0 ? std::max(upper.low - lower.high, 0.0F) : 0;
  const float top = std::max(upper.high, lower.high);
  const float height = top - std::min(upper.low, lower.low) - gap;
  const float scale = kWidth / std::max(across.length(), height);
  const auto x_of = [&](float x) { return (x - across.low) * scale; };
  const auto y_of = [&](float y) { return kHeading + (top - y - (y < 0 ? gap : 0)) * scale; };

  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1:.0f}" viewBox="0 0 {0} {1:.0f}">)"
      "\n"
      R"(<rect width="{0}" height="{1:.0f}" fill="white"/>)"
      "\n"
      R"(<text x="8" y="20" font-family="sans-serif" font-size="16">{2} hits, {3} rings; x from {4:.0f} to {5:.0f} cm</text>)"
      "\n",
      kWidth, kHeading + height * scale, end - begin, shown.size(), across.low, across.high);
  if (gap > 0) {
    svg += fmt::format(R"(<path d="M0 {:.1f}h{}" stroke="#bbbbbb"/>)"
                       "\n",
                       y_of(upper.low), kWidth);
  }
  std::unordered_map<std::uint64_t, const char*> colours;
  for (const Ring& ring : shown) {
    const char* const colour = kColours[ring.index % kColours.size()];
    for (const std::uint64_t id : rings.hits_of(ring)) colours[id] = colour;
    svg += fmt::format(
        R"svg(<ellipse rx="{:.1f}" ry="{:.1f}" transform="translate({:.1f} {:.1f}) rotate({:.1f})" fill="none" stroke="{}"/>)svg"
        "\n",
        ring.a * scale, ring.b * scale, x_of(ring.x), y_of(ring.y), -ring.phi * 180 / std::numbers::pi, colour);
  }
  for (std::size_t row = begin; row < end; ++row) {
    const auto colour = colours.find(hits.id[row]);
    svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" fill="{}"/>)"
                       "\n",
                       x_of(hits.x[row]), y_of(hits.y[row]), std::max(1.6F * hits.dx[row] * scale, 1.0F),
                       colour == colours.end() ? "#444444" : colour->second);
  }
  return svg + "</svg>\n";
}

}  // namespace fles::cli
