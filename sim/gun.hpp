#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reco/data/hits.hpp"
#include "reco/detector/setup.hpp"
#include "sim/particle.hpp"
#include "sim/random.hpp"

namespace fles::sim {

/// What the gun shoots: either charge, flat in the logarithm of the momentum, in the slope and in the azimuth.
struct Spectrum {
  double min_momentum = 0.5;
  double max_momentum = 10;
  double min_slope = 0.08;
  double max_slope = 0.4;
  double mass = kPionMass;
};

/// How the stations answer a particle.
struct Response {
  double strip_sigma = 17e-4;  ///< Across the strips of each side.
  double pixel_sigma = 5e-4;
  double time_sigma = 3.5;       ///< Of a strip hit.
  std::int64_t frame_ns = 5000;  ///< A pixel hit has the time of its frame's middle.
  double efficiency = 1;
  double overlap = 0;        ///< The chance of a second hit, on a sensor `overlap_gap` behind the station.
  double overlap_gap = 0.4;  ///< The station's material lies behind both.
  /// Front and back strips of one collision's particles that cross within this of both give a fake hit.
  double strip_reach = 0;
};

struct TrueTrack {
  Particle origin;
  std::vector<std::uint64_t> hit_ids;  ///< In order of z. There may be none.
  Particle first, last;                ///< At those two hits.
};

/// A particle gun in a setup. It collects the hits and the truth of all that it has fired.
class Gun {
 public:
  /// Throws SetupError, also for a station whose front and back strips are parallel.
  Gun(Setup setup, std::uint64_t seed, const Response& response = {}, const Spectrum& spectrum = {});

  /// Sends the particles, as one collision, through the stations that lie ahead of them.
  void fire(std::span<const Particle> particles);
  /// Fires particles of the spectrum from one point of the target, whose own material plays no part.
  void collide(int particles, std::int64_t time_ns);
  /// Collisions at random times after `begin_ns`, at a mean rate. Returns the time of the last.
  std::int64_t run_beam(int collisions, int particles, double rate_hz, std::int64_t begin_ns = 0);
  /// Hits of no particle, spread evenly over `area` and `time`, whatever is masked there.
  void add_noise(int hits, std::size_t station, const Area& area, TimeRange time);

  /// A hit's id is its row. Rows are not in order of time.
  [[nodiscard]] const Hits& hits() const { return hits_; }
  /// One for each particle, in the order of firing.
  [[nodiscard]] const std::vector<TrueTrack>& tracks() const { return tracks_; }

 private:
  TrueTrack follow(Particle particle);
  std::uint64_t record(std::size_t station, const Particle& particle, double time_error);
  void cross_strips(std::size_t first_row);

  Setup setup_;
  Response response_;
  Spectrum spectrum_;
  Random random_;
  Hits hits_;
  std::vector<TrueTrack> tracks_;
};

}  // namespace fles::sim
