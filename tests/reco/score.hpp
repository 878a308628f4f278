#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "reco/data/tracks.hpp"
#include "sim/gun.hpp"

// Tracks against the truth.
namespace fles::test {

struct Truth {
  std::multimap<std::uint64_t, std::size_t> particles_of_hit;
  std::set<std::size_t> findable;
};

/// The gun's particles by their number. Those with hits on `stations` stations are findable.
[[nodiscard]] Truth truth_of(const sim::Gun& gun, std::size_t stations = 4);

/// A track belongs to the particle that made 70% of its hits.
struct Score {
  Score(const Truth& truth, const Tracks& tracks);

  std::map<std::size_t, Track> found;  ///< Each particle's longest track.
  double efficiency = 0;
  double ghost_rate = 0;
  double clone_rate = 0;
};

/// Errors of fitted states, in units of the errors that the fit claims.
class Pulls {
 public:
  void add(const TrackState& state, const sim::Particle& truth);

  [[nodiscard]] double mean(Parameter parameter) const;
  /// The standard deviation, tails and all.
  [[nodiscard]] double deviation(Parameter parameter) const;
  [[nodiscard]] double median(Parameter parameter) const { return quantile(parameter, 0.5); }
  /// Half the span of the central 68%.
  [[nodiscard]] double width(Parameter parameter) const {
    return (quantile(parameter, 0.8413) - quantile(parameter, 0.1587)) / 2;
  }

 private:
  [[nodiscard]] double quantile(Parameter parameter, double share) const;

  std::array<std::vector<double>, kParameters> values_;
};

inline constexpr std::array kAllParameters{kX, kY, kTx, kTy, kQp, kT};

/// The state less the truth, in the order of Parameter.
[[nodiscard]] std::array<double, kParameters> residuals(const TrackState& state, const sim::Particle& truth);

}  // namespace fles::test
