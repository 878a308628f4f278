// What the RICH's cameras saw of a few collisions.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "qa/assess.hpp"

namespace fles::qa {
namespace {

/// The circle that minimises the squares of r² − R². Its radius is not finite for points on a line.
Mark circle_through(const std::vector<Mark>& points) {
  const auto count = static_cast<double>(points.size());
  Mark mean{0, 0};
  for (const Mark& point : points) mean = {mean.x + point.x / count, mean.y + point.y / count};
  double xx = 0, xy = 0, yy = 0, xr = 0, yr = 0;
  for (const Mark& point : points) {
    const double x = point.x - mean.x, y = point.y - mean.y;
    xx += x * x;
    xy += x * y;
    yy += y * y;
    xr += x * (x * x + y * y) / 2;
    yr += y * (x * x + y * y) / 2;
  }
  const double x = (xr * yy - yr * xy) / (xx * yy - xy * xy);
  const double y = (yr * xx - xr * xy) / (xx * yy - xy * xy);
  const double radius = std::sqrt(x * x + y * y + (xx + yy) / count);
  return {mean.x + x, mean.y + y, radius, radius};
}

/// The upper or the lower camera during some time.
class Exposure {
 public:
  Exposure(const Truth& truth, const Result& result, double begin, double end, bool upper)
      : truth_(truth), result_(result), begin_(begin), end_(end), upper_(upper) {}

  [[nodiscard]] Picture picture(const std::string& title, const Optics& optics) const {
    const auto [half_x, half_y] = optics.camera_half_size;
    const double y = upper_ ? optics.camera_centre[0] : -optics.camera_centre[0];
    Picture picture{
        fmt::format("{}, {} camera", title, upper_ ? "upper" : "lower"), {-half_x, half_x}, {y - half_y, y + half_y}};
    add_truth(picture);
    add_found(picture);
    return picture;
  }

 private:
  [[nodiscard]] bool sees(double time, double y) const { return time >= begin_ && time <= end_ && (y >= 0) == upper_; }

  void add_truth(Picture& picture) const {
    std::map<Index, std::vector<Mark>> hits_of;
    for (Index hit = 0; hit < static_cast<Index>(truth_.hits.size()); ++hit) {
      if (!truth_.is_in(Detector::kRich, hit) || !sees(truth_.time_of(hit), truth_.hits[hit].y)) continue;
      const Mark mark{truth_.hits[hit].x, truth_.hits[hit].y};
      picture.marks[truth_.owners_of(hit).empty() ? "noise" : "hit"].push_back(mark);
      for (const Index owner : truth_.owners_of(hit)) hits_of[owner].push_back(mark);
    }
    for (const auto& [particle, hits] : hits_of) {
      if (std::ssize(hits) < kLeastRingHits) continue;
      const Mark circle = circle_through(hits);
      if (std::isfinite(circle.a)) picture.marks[result_.has_ring[particle] ? "true" : "lost"].push_back(circle);
    }
  }

  void add_found(Picture& picture) const {
    for (const FoundRing& ring : result_.rings) {
      if (!sees(ring.time, ring.y)) continue;
      picture.marks[ring.particle == kNobody ? "fake" : "found"].push_back(
          {ring.x, ring.y, ring.a, std::abs(ring.b), ring.phi});
    }
    for (const FoundTrack& track : result_.tracks) {
      if (!track.counts || track.identity.ring == kNobody) continue;
      const FoundRing& ring = result_.rings[track.identity.ring];
      if (sees(ring.time, ring.y))
        picture.marks[result_.has_own_ring(track) ? "own" : "other"].push_back({ring.x, ring.y});
    }
  }

  const Truth& truth_;
  const Result& result_;
  double begin_, end_;
  bool upper_;
};

}  // namespace

void draw_rings(const Truth& truth, const Result& result, Report& report) {
  List<List<double>> times(truth.collisions.size());
  for (Index hit = 0; hit < static_cast<Index>(truth.hits.size()); ++hit) {
    if (!truth.is_in(Detector::kRich, hit)) continue;
    for (const Index owner : truth.owners_of(hit))
      times[truth.particles[owner].collision].push_back(truth.time_of(hit));
  }
  std::erase_if(times, [](const List<double>& hits) { return hits.empty(); });
  if (times.empty()) return;
  std::ranges::stable_sort(times, {}, [](const List<double>& hits) { return hits.size(); });

  const DownstreamLayer& rich =
      *std::ranges::find(truth.setup.downstream.layers, Detector::kRich, &DownstreamLayer::detector);
  Gallery gallery{"Ring pictures",
                  "The hits and rings at the time of a collision. A true ring is the circle through a particle's hits, "
                  "and a found one the fitted ellipse. A mark in its centre says that a track was given it."};
  const auto draw = [&](const char* name, const List<double>& hits) {
    constexpr double kSigmas = 5;
    const Sample sample(hits);
    const double middle = sample.median().value;
    const double reach = kSigmas * std::fmax(sample.width().value, rich.largest_dt());
    const std::string title = fmt::format("{}, at {} ns", name, truth.epoch_ns + std::llround(middle));
    for (const bool upper : {true, false}) {
      gallery.pictures.push_back(
          Exposure(truth, result, middle - reach, middle + reach, upper).picture(title, rich.optics));
    }
  };
  if (times.size() > 1) draw("A collision with the median number of hits", times[(times.size() - 1) / 2]);
  draw("The collision with the most hits", times.back());
  report.galleries.push_back(std::move(gallery));
}

}  // namespace fles::qa
