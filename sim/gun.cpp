#include "sim/gun.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>

#include "sim/transport.hpp"

namespace fles::sim {
namespace {

struct TruePoint {
  double x, y;
};

/// The two coordinates that a sensor measures, as unit vectors.
struct Readout {
  TruePoint front{1, 0};
  TruePoint back{0, 1};

  explicit Readout(const Station& station) {
    if (station.sensor == Sensor::kPixels) return;
    const auto unit = [](double degrees) {
      return TruePoint{std::cos(degrees * std::numbers::pi / 180), std::sin(degrees * std::numbers::pi / 180)};
    };
    front = unit(station.strip_angles_deg[0]);
    back = unit(station.strip_angles_deg[1]);
  }

  [[nodiscard]] double stereo() const { return front.x * back.y - front.y * back.x; }
  /// The point with these two coordinates.
  [[nodiscard]] TruePoint at(double u, double v) const {
    return {(u * back.y - v * front.y) / stereo(), (v * front.x - u * back.x) / stereo()};
  }
};

bool is_within(const std::array<double, 2>& half_size, TruePoint point) {
  return std::abs(point.x) < half_size[0] && std::abs(point.y) < half_size[1];
}

bool has_material(const Station& station, TruePoint point) {
  return is_within(station.half_size, point) && !is_within(station.hole_half_size, point);
}

bool is_live(const Station& station, TruePoint point) {
  const auto covers = [&](const Area& area) {
    return point.x >= area.x[0] && point.x <= area.x[1] && point.y >= area.y[0] && point.y <= area.y[1];
  };
  return has_material(station, point) && !station.masked && std::ranges::none_of(station.masked_areas, covers);
}

}  // namespace

Gun::Gun(Setup setup, std::uint64_t seed, const Response& response, const Spectrum& spectrum)
    : setup_(std::move(setup)), response_(response), spectrum_(spectrum), random_(seed) {
  validate(setup_);
  for (std::size_t s = 0; s < setup_.stations.size(); ++s) {
    if (std::abs(Readout(setup_.stations[s]).stereo()) < 1e-3) {
      throw SetupError("station[" + std::to_string(s) + "].strip_angles_deg", "parallel strips do not measure a point");
    }
  }
}

void Gun::fire(std::span<const Particle> particles) {
  const std::size_t first_row = hits_.size();
  for (const Particle& particle : particles) tracks_.push_back(follow(particle));
  if (response_.strip_reach > 0) cross_strips(first_row);
}

void Gun::collide(int particles, std::int64_t time_ns) {
  const Target& target = setup_.target;
  const Particle vertex{.z = target.position[2] + target.thickness * random_.uniform(-0.5, 0.5),
                        .x = target.position[0] + random_.gaussian(target.beam_sigma),
                        .y = target.position[1] + random_.gaussian(target.beam_sigma),
                        .time_ns = time_ns,
                        .mass = spectrum_.mass};
  std::vector<Particle> products(static_cast<std::size_t>(particles), vertex);
  for (Particle& particle : products) {
    const double slope = random_.uniform(spectrum_.min_slope, spectrum_.max_slope);
    const double azimuth = random_.uniform(0, 2 * std::numbers::pi);
    const double momentum =
        spectrum_.min_momentum * std::pow(spectrum_.max_momentum / spectrum_.min_momentum, random_.uniform());
    particle.tx = slope * std::cos(azimuth);
    particle.ty = slope * std::sin(azimuth);
    particle.qp = (random_.chance(0.5) ? 1 : -1) / momentum;
  }
  fire(products);
}

std::int64_t Gun::run_beam(int collisions, int particles, double rate_hz, std::int64_t begin_ns) {
  std::int64_t time_ns = begin_ns;
  for (int i = 0; i < collisions; ++i) {
    time_ns += std::llround(random_.exponential(1e9 / rate_hz));
    collide(particles, time_ns);
  }
  return time_ns;
}

void Gun::add_noise(int hits, std::size_t station, const Area& area, TimeRange time) {
  for (int i = 0; i < hits; ++i) {
    const Particle place{.z = setup_.stations.at(station).z,
                         .x = random_.uniform(area.x[0], area.x[1]),
                         .y = random_.uniform(area.y[0], area.y[1]),
                         .time_ns = time.begin_ns,
                         .flight_ns = random_.uniform(0, static_cast<double>(time.end_ns - time.begin_ns))};
    record(station, place, 0);
  }
}

TrueTrack Gun::follow(Particle particle) {
  TrueTrack track{.origin = particle, .hit_ids = {}, .first = particle, .last = particle};
  for (std::size_t s = 0; s < setup_.stations.size(); ++s) {
    const Station& station = setup_.stations[s];
    if (station.z <= track.origin.z) continue;
    const int sensors = random_.chance(response_.overlap) ? 2 : 1;
    for (int sensor = 0; sensor < sensors; ++sensor) {
      if (!fly_to(station.z + sensor * response_.overlap_gap, setup_.field, particle)) return track;
      if (!is_live(station, {particle.x, particle.y}) || !random_.chance(response_.efficiency)) continue;
      if (track.hit_ids.empty()) track.first = particle;
      track.last = particle;
      track.hit_ids.push_back(record(s, particle, random_.gaussian(response_.time_sigma)));
    }
    if (has_material(station, {particle.x, particle.y}) &&
        !cross_silicon(station.radiation_lengths_at(particle.x, particle.y), random_, particle)) {
      break;
    }
  }
  return track;
}

std::uint64_t Gun::record(std::size_t station, const Particle& particle, double time_error) {
  const bool strips = setup_.stations[station].sensor == Sensor::kStrips;
  const Readout readout(setup_.stations[station]);
  const double sigma = strips ? response_.strip_sigma : response_.pixel_sigma;
  const TruePoint front = readout.at(sigma, 0);
  const TruePoint back = readout.at(0, sigma);
  const double front_error = random_.gaussian(1);
  const double back_error = random_.gaussian(1);
  Hit hit{.id = hits_.size(),
          .station = static_cast<std::uint8_t>(station),
          .x = static_cast<float>(particle.x + front_error * front.x + back_error * back.x),
          .y = static_cast<float>(particle.y + front_error * front.y + back_error * back.y),
          .z = static_cast<float>(particle.z),
          .dx = static_cast<float>(std::hypot(front.x, back.x)),
          .dy = static_cast<float>(std::hypot(front.y, back.y)),
          .dxy = static_cast<float>(front.x * front.y + back.x * back.y)};
  if (strips) {
    hit.time = particle.time(time_error);
    hit.dt = static_cast<float>(response_.time_sigma);
    hit.front = static_cast<std::int64_t>(2 * hit.id);
    hit.back = hit.front + 1;
  } else {
    const WindowGrid frames{response_.frame_ns, 0};
    hit.time = {frames.core(frames.window_at(particle.time().ns)).begin_ns + response_.frame_ns / 2, 0};
    hit.dt = static_cast<float>(static_cast<double>(response_.frame_ns) / std::sqrt(12.0));
  }
  hits_.push_back(hit);
  return hit.id;
}

void Gun::cross_strips(std::size_t first_row) {
  std::vector<std::vector<Hit>> by_station(setup_.stations.size());
  for (std::size_t row = first_row; row < hits_.size(); ++row) {
    if (hits_.front[row] != kNoCluster) by_station[hits_.station[row]].push_back(hits_[row]);
  }
  for (std::size_t s = 0; s < by_station.size(); ++s) {
    const Readout readout(setup_.stations[s]);
    for (const Hit& a : by_station[s]) {
      for (const Hit& b : by_station[s]) {
        if (a.id == b.id || a.z != b.z) continue;
        const TruePoint point =
            readout.at(a.x * readout.front.x + a.y * readout.front.y, b.x * readout.back.x + b.y * readout.back.y);
        const auto reaches = [&](const Hit& hit) {
          return std::hypot(point.x - hit.x, point.y - hit.y) < response_.strip_reach;
        };
        if (!reaches(a) || !reaches(b) || !is_live(setup_.stations[s], point)) continue;
        Hit fake = a;
        fake.id = hits_.size();
        fake.x = static_cast<float>(point.x);
        fake.y = static_cast<float>(point.y);
        fake.back = b.back;
        hits_.push_back(fake);
      }
    }
  }
}

}  // namespace fles::sim
