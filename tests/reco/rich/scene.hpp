#pragma once

#include <cmath>
#include <map>
#include <numbers>
#include <set>
#include <vector>

#include "reco/ring_finder.hpp"
#include "sim/random.hpp"

namespace fles::test {

inline const DownstreamLayer kRich{.detector = Detector::kRich};

struct DrawnRing {
  double x, y;
  double a = 4.5, b = 4.5, phi = 0;
  int hits = 22;
  std::int64_t ns = 1000;
  double width = 0.22, time_width = 1;
};

/// Rings and noise on a camera, with their truth. A hit's id is its row.
class Scene {
 public:
  explicit Scene(std::uint64_t seed, double scale = 1) : random_(seed), scale_(scale) {}

  void add(const DrawnRing& ring) {
    for (int hit = 0; hit < ring.hits; ++hit) {
      const double angle = 2 * std::numbers::pi * (ring.width == 0 ? 1.0 * hit / ring.hits : random_.uniform());
      const double u = ring.a * std::cos(angle) + random_.gaussian(ring.width);
      const double v = ring.b * std::sin(angle) + random_.gaussian(ring.width);
      add_hit(ring.x + u * std::cos(ring.phi) - v * std::sin(ring.phi),
              ring.y + u * std::sin(ring.phi) + v * std::cos(ring.phi), ring.ns, random_.gaussian(ring.time_width),
              rings_);
    }
    ++rings_;
  }

  void add_noise(int count, std::int64_t ns, double duration, double half_width = 100, double half_height = 30) {
    for (int hit = 0; hit < count; ++hit) {
      const double x = random_.uniform(-half_width, half_width);
      const double y = 140 + random_.uniform(-half_height, half_height);
      add_hit(x, y, ns, random_.uniform(0, duration), kNoise);
    }
  }

  /// About as crowded as one camera in a central collision.
  void add_collision(std::int64_t ns, int rings = 22) {
    for (int ring = 0; ring < rings; ++ring) {
      const double radius = 4.5 + random_.gaussian(0.15);
      add({random_.gaussian(40), random_.uniform(115, 165), radius * 1.04, radius * 0.96, random_.uniform(0, 3),
           static_cast<int>(random_.uniform(14, 30)), ns});
    }
    add_noise(100, ns - 2, 4);
  }

  struct Score {
    double efficiency, fake_rate;
    int clones;
  };

  /// A ring is a drawn one if 60% of its hits are.
  [[nodiscard]] Score score(const Rings& found) const {
    std::set<int> matched;
    int real = 0;
    for (const Ring& ring : found.rings) {
      std::map<int, int> counts;
      for (const std::uint64_t id : found.hits_of(ring)) ++counts[ring_of_hit_.at(id)];
      for (const auto& [drawn, count] : counts) {
        if (drawn == kNoise || count < 0.6 * ring.hit_count) continue;
        matched.insert(drawn);
        ++real;
      }
    }
    return {static_cast<double>(matched.size()) / rings_, 1 - real / static_cast<double>(found.rings.size()),
            real - static_cast<int>(matched.size())};
  }

  Hits hits;

 private:
  static constexpr int kNoise = -1;

  void add_hit(double x, double y, std::int64_t ns, double delay, int ring) {
    const auto error = static_cast<float>(0.177 * scale_);
    const double whole = std::floor(delay);
    hits.push_back({.id = hits.size(),
                    .x = static_cast<float>(x * scale_),
                    .y = static_cast<float>(y * scale_),
                    .time = {ns + static_cast<std::int64_t>(whole), static_cast<float>(0.9999 * (delay - whole))},
                    .dx = error,
                    .dy = error,
                    .dt = 1});
    ring_of_hit_.push_back(ring);
  }

  sim::Random random_;
  double scale_;
  int rings_ = 0;
  std::vector<int> ring_of_hit_;
};

}  // namespace fles::test
