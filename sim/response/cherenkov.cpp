#include "sim/response/cherenkov.hpp"

#include <cmath>
#include <numbers>
#include <optional>

#include "reco/data/units.hpp"
#include "sim/apparatus.hpp"
#include "sim/draws.hpp"
#include "sim/physics/cascade.hpp"

namespace fles::sim {
namespace {

constexpr double kPhotonsPerCm =
    370 * 2.55;  // At a right angle, by Frank and Tamm, in the band that reaches the camera.
constexpr double kMirrorRoughness = 0.7e-3;  // rad; the root mean square of a reflected ray's error.
constexpr double kCrossTalk = 0.02;

struct Ray {
  Vector position;
  Vector direction;  ///< Of length 1.
  double path = 0;

  void advance(double by) {
    position = sum(position, scaled(direction, by));
    path += by;
  }
};

/// Moves it to the sphere of one half and turns it there. False if it starts behind the sphere, or meets the other
/// half.
bool reflect(Ray& ray, const Optics& optics, double half) {
  const Vector centre{0, half * optics.mirror_centre[0], optics.mirror_centre[1]};
  const Vector offset = difference(ray.position, centre);
  const double along = dot(offset, ray.direction);
  const double inside = optics.mirror_radius * optics.mirror_radius - dot(offset, offset);
  if (inside < 0) return false;
  ray.advance(std::sqrt(along * along + inside) - along);
  const Vector normal = scaled(difference(ray.position, centre), 1 / optics.mirror_radius);
  ray.direction = difference(ray.direction, scaled(normal, 2 * dot(ray.direction, normal)));
  return half * ray.position[1] >= 0;
}

/// Moves it to the plane of one half's camera. The point is that of a hit.
std::optional<Point> image(Ray& ray, const Optics& optics, double half) {
  const double tilt = optics.camera_tilt_deg * std::numbers::pi / 180;
  const Vector centre{0, half * optics.camera_centre[0], optics.camera_centre[1]};
  const Vector outward{0, half * std::cos(tilt), std::sin(tilt)};
  const Vector normal = cross({1, 0, 0}, outward);
  const double way = dot(difference(centre, ray.position), normal) / dot(ray.direction, normal);
  if (!(way > 0)) return std::nullopt;
  ray.advance(way);
  return Point{ray.position[0], half * (optics.camera_centre[0] + dot(difference(ray.position, centre), outward))};
}

bool on_camera(const Optics& optics, const Point& point) {
  return std::abs(point[0]) < optics.camera_half_size[0] &&
         std::abs(std::abs(point[1]) - optics.camera_centre[0]) < optics.camera_half_size[1];
}

/// Where the photon meets a camera, if it does.
std::optional<Point> trace(Ray& ray, const DownstreamLayer& rich, const Vector& target, Random& random) {
  for (const double half : {1.0, -1.0}) {
    Ray reflected = ray;
    if (!reflect(reflected, rich.optics, half)) continue;
    if (!in_sight(rich, target, reflected.position)) return std::nullopt;
    ray = reflected;
    const double error = kMirrorRoughness * std::sqrt(random.exponential(1));
    ray.direction = deflected(ray.direction, error, azimuth(random));
    const std::optional<Point> point = image(ray, rich.optics, half);
    return point && half * (*point)[1] > 0 && on_camera(rich.optics, *point) ? point : std::nullopt;
  }
  return std::nullopt;
}

Point neighbour_of(Point point, const LayerResponse& response, Random& random) {
  const std::size_t axis = random.chance(0.5) ? 0 : 1;
  point[axis] += side_for(response.resolution[axis]) * (random.chance(0.5) ? 1 : -1);
  return point;
}

}  // namespace

Point anywhere_on_camera(const Optics& optics, Random& random) {
  const auto [half_x, half_y] = optics.camera_half_size;
  return {random.uniform(-half_x, half_x),
          (optics.camera_centre[0] + random.uniform(-half_y, half_y)) * (random.chance(0.5) ? 1 : -1)};
}

void collect_glow(const Passage& entry, const Downstream& downstream, const ResponseOptions& options, Random& random,
                  std::vector<PadSignal>& signals) {
  constexpr double kPhotonsPerParticle = 2;  // Before the efficiency. It gives the even background of CBM's simulation.
  const DownstreamLayer& rich = downstream.layers[entry.layer];
  // They come with the rings.
  const Time time = later(entry.time, std::abs(2 * end_of(rich) - rich.z - rich.optics.camera_centre[1]) / kLightSpeed);
  for (int n = poisson(kPhotonsPerParticle * rich.response.efficiency, random); n > 0; --n) {
    const Point point = anywhere_on_camera(rich.optics, random);
    signals.push_back(signal_at(downstream, entry.layer, point, time, kNoParticle, options, random));
  }
}

void collect_light(const CherenkovSegment& segment, const Setup& setup, std::uint32_t layer,
                   const ResponseOptions& options, Random& random, std::vector<PadSignal>& signals) {
  const DownstreamLayer& rich = setup.downstream.layers[layer];
  const auto sine2 = [&](double dispersion) {
    const double cosine = 1 / (segment.beta * (1 + (rich.optics.refractive_index - 1) * (1 + dispersion)));
    return 1 - cosine * cosine;
  };
  const Vector chord = difference(segment.to, segment.from);
  const double brightest = sine2(kDispersion);
  const double mean =
      kPhotonsPerCm * rich.response.efficiency * segment.charge * segment.charge * length(chord) * brightest;
  for (int n = poisson(mean, random); n > 0; --n) {
    const double own = sine2(random.uniform(-kDispersion, kDispersion));
    if (!random.chance(own / brightest)) continue;
    const double share = random.uniform();
    const Vector axis = sum(scaled(segment.first_direction, 1 - share), scaled(segment.last_direction, share));
    Ray ray{sum(segment.from, scaled(chord, share)),
            deflected(scaled(axis, 1 / length(axis)), std::asin(std::sqrt(own)), azimuth(random))};
    if (!in_sight(rich, setup.target.position, ray.position)) continue;
    const std::optional<Point> point = trace(ray, rich, setup.target.position, random);
    if (!point) continue;
    const Time time = later(segment.time, (share * length(chord) / segment.beta + ray.path) / kLightSpeed);
    signals.push_back(signal_at(setup.downstream, layer, *point, time, segment.particle, options, random));
    if (!random.chance(kCrossTalk)) continue;
    if (const Point next = neighbour_of(*point, rich.response, random); on_camera(rich.optics, next)) {
      signals.push_back(signal_at(setup.downstream, layer, next, time, segment.particle, options, random));
    }
  }
}

}  // namespace fles::sim
